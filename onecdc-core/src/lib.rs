//! The model, traits and state machines of onecdc.
