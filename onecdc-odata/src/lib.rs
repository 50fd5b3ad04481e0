//! A client for the standard OData interface of 1C:Enterprise.
