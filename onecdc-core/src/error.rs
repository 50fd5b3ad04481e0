use std::fmt;

/// The result of anything in onecdc that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and what to do about it. Never holds a secret or a row's contents.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: Kind,
    message: String,
    remedy: Option<String>,
    status: Option<u16>,
    code: Option<i32>,
    refusals: Vec<Refusal>,
}

/// The kinds of [`Error`] that callers react to differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A server could not be reached, or something other than it answered.
    Unavailable,
    /// A reply did not come in time.
    Timeout,
    /// 1C has no free session. Ask again later, and less at once.
    Busy,
    /// 1C failed while it worked on the request. A smaller one may succeed.
    Failed,
    /// The credentials or the rights are not enough.
    Denied,
    /// 1C says that what was asked for does not exist.
    NotFound,
    /// The request cannot succeed until a person changes something.
    Rejected,
    /// A setting or an argument is wrong.
    Config,
    /// One entry cannot be stored exactly. It is parked, and the rest goes on.
    BadEntry,
    /// The metadata or a table changed during the write. Write again.
    Stale,
    /// Another process has taken this node or job over, or the job was cancelled.
    Fenced,
    /// The process was asked to stop.
    Stopped,
}

impl Kind {
    /// Its name in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::Busy => "busy",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::NotFound => "not_found",
            Self::Rejected => "rejected",
            Self::Config => "config",
            Self::BadEntry => "bad_entry",
            Self::Stale => "stale",
            Self::Fenced => "fenced",
            Self::Stopped => "stopped",
        }
    }
}

/// An entry that the database refused at commit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// Which change of the transaction, counted from 0 over puts, deletes and parks.
    pub position: u64,
    /// The database's own words.
    pub cause: String,
}

impl Refusal {
    /// That of the change at `position`.
    pub fn new(position: u64, cause: impl Into<String>) -> Self {
        Self { position, cause: cause.into() }
    }
}

impl Error {
    /// An error that says `message`.
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        let message = message.into();
        let refusals = Vec::new();
        Self(Box::new(Details { kind, message, remedy: None, status: None, code: None, refusals }))
    }

    /// The error of a commit that would succeed without these entries.
    pub fn refused(refusals: Vec<Refusal>) -> Self {
        let cause = refusals.first().map_or("", |refusal| &refusal.cause);
        let message = format!("the database refused {} entries: {cause}", refusals.len());
        let mut error = Self::new(Kind::BadEntry, message);
        error.0.refusals = refusals;
        error
    }

    /// The error of work that was interrupted on request.
    pub fn stopped() -> Self {
        Self::new(Kind::Stopped, "stopped on request")
    }

    /// Says what to do, in place of any earlier advice.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// Keeps the HTTP status and 1C's error code.
    #[must_use]
    pub fn with_reply(mut self, status: u16, code: Option<i32>) -> Self {
        (self.0.status, self.0.code) = (Some(status), code);
        self
    }

    /// Names the source, object or step that the error belongs to.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// [`Error::within`], unless its message already begins with that name.
    #[doc(hidden)]
    #[must_use]
    pub fn about(self, name: &str) -> Self {
        if self.message().starts_with(name) { self } else { self.within(name) }
    }

    /// How to react.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// What happened, in the server's own words where it gave any.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What a person can do.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }

    /// The HTTP status, if a server answered.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// 1C's error code, if it gave one.
    pub fn code(&self) -> Option<i32> {
        self.0.code
    }

    /// The entries named by [`Error::refused`].
    pub fn refusals(&self) -> &[Refusal] {
        &self.0.refusals
    }

    /// Whether the same request can succeed later with nobody's help.
    pub fn is_transient(&self) -> bool {
        match self.kind() {
            Kind::Unavailable | Kind::Timeout | Kind::Busy | Kind::Failed => true,
            Kind::Stale | Kind::Fenced | Kind::Stopped => true,
            Kind::Denied | Kind::NotFound | Kind::Rejected | Kind::Config | Kind::BadEntry => false,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.remedy() {
            Some(remedy) => write!(f, "{}. {remedy}", self.message().trim_end_matches('.')),
            None => f.write_str(self.message()),
        }
    }
}

impl std::error::Error for Error {}
