//! URLs as 1C wants them.

use std::fmt::Write;

use onecdc_core::{Error, Kind, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

/// IIS's default limit on a query.
pub(crate) const MAX_QUERY_BYTES: usize = 2048;

/// 1C takes `+` literally, so a space is `%20`. OData's own punctuation stays as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'-')
    .remove(b'.')
    .remove(b':')
    .remove(b'_');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED.remove(b'=').remove(b'\'');
const ESCAPED_IN_QUERY: &AsciiSet = &ESCAPED.remove(b'/');

/// The root of a base's OData interface, with no credentials and no trailing slash.
#[derive(Debug, Clone)]
pub(crate) struct Root(Url);

/// A path and query below a [`Root`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Resource {
    path: String,
    query: String,
}

impl Root {
    /// Takes a base's address with or without `/odata/standard.odata` and whatever follows it.
    /// Gives any user and password that it held, too.
    pub(crate) fn parse(address: &str) -> Result<(Self, Option<(String, String)>)> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        let mut url = Url::parse(address.trim()).ok().filter(is_web).ok_or_else(|| {
            Error::new(Kind::Config, "the base's address is not an http:// or https:// URL")
                .with_remedy("Write it like http://server/base/odata/standard.odata")
        })?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = (!url.username().is_empty())
            .then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default())));
        let path = format!("{}/", url.path().trim_end_matches('/'));
        let lower = path.to_ascii_lowercase();
        let end =
            lower.find("/odata/standard.odata/").or(lower.strip_suffix("/odata/").map(str::len));
        url.set_path(&format!("{}/odata/standard.odata", &path[..end.unwrap_or(path.len() - 1)]));
        url.set_query(None);
        url.set_fragment(None);
        // These fail only for URLs that have no host.
        let _ = (url.set_username(""), url.set_password(None));
        Ok((Self(url), credentials))
    }

    pub(crate) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// The same for every spelling of one base's address, and over http and https.
    pub(crate) fn identity(&self) -> String {
        let base = self.0[url::Position::BeforeHost..].trim_end_matches("/odata/standard.odata");
        percent_decode_str(base).decode_utf8_lossy().to_lowercase()
    }

    /// The address of what lies at `path` below the base. `None` if that leads anywhere else.
    #[cfg(any(feature = "recipients", test))]
    pub(crate) fn service_url(&self, path: &str) -> Option<String> {
        let base = self.0.join("..").ok()?;
        let url = base.join(path.trim().trim_start_matches('/')).ok()?;
        url.as_str().strip_prefix(base.as_str()).filter(|below| !below.is_empty())?;
        Some(url.into())
    }

    pub(crate) fn url(&self, resource: &Resource) -> String {
        let separator = if resource.query.is_empty() { "" } else { "?" };
        format!("{}{}{separator}{}", self.0, resource.path, resource.query)
    }
}

impl Resource {
    pub(crate) fn new(segment: &str) -> Self {
        Self::default().child(segment)
    }

    pub(crate) fn child(mut self, segment: &str) -> Self {
        let _ = write!(self.path, "/{}", utf8_percent_encode(segment, ESCAPED_IN_PATH));
        self
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        let separator = if self.query.is_empty() { "" } else { "&" };
        let value = value.to_string();
        let [name, value] = [name, &value].map(|text| utf8_percent_encode(text, ESCAPED_IN_QUERY));
        let _ = write!(self.query, "{separator}{name}={value}");
        self
    }

    pub(crate) fn with_some(self, name: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub(crate) fn skip(self, rows: u64) -> Self {
        self.with_some("$skip", (rows > 0).then_some(rows))
    }

    pub(crate) fn query_bytes(&self) -> usize {
        self.query.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_works_however_it_was_pasted() {
        for pasted in [
            "http://1c/trade",
            " http://1c/trade/ ",
            "http://1c/trade/odata",
            "http://1C:80/trade/odata/standard.odata/",
            "http://u:p@1c/trade/OData/Standard.odata/$metadata?$format=json",
        ] {
            let (root, _) = Root::parse(pasted).unwrap();
            assert_eq!(root.as_str(), "http://1c/trade/odata/standard.odata", "{pasted}");
        }
    }

    #[test]
    fn a_service_cannot_lie_outside_its_base() {
        let (root, _) = Root::parse("http://1c/trade").unwrap();
        assert_eq!(root.service_url("/hs/a b?v=2").unwrap(), "http://1c/trade/hs/a%20b?v=2");
        for path in ["", "../other/hs/a", "http://elsewhere/hs/a", "\\\\elsewhere/hs"] {
            assert_eq!(root.service_url(path), None, "{path}");
        }
    }

    #[test]
    fn a_value_cannot_leave_its_place_in_a_url() {
        let (root, _) = Root::parse("http://1c/b").unwrap();
        let resource = Resource::new("A(B='x/y?#')").with("$filter", "C eq '1+1&$top=2'");
        assert_eq!(
            root.url(&resource),
            "http://1c/b/odata/standard.odata/A(B='x%2Fy%3F%23')\
             ?$filter=C%20eq%20%271%2B1%26$top%3D2%27"
        );
    }
}
