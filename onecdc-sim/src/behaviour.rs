//! Switches for what varies between servers, or is not known about them.

use std::time::Duration;

/// What a base does where real servers differ or nobody has looked. Change it with
/// [`Base::behave`](crate::Base::behave). The defaults are the likeliest behaviour.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Behaviour {
    /// Entries stamped with an earlier, unacknowledged number are selected again. Default: on.
    pub earlier_numbers_return: bool,
    /// Such entries take the new number instead of keeping theirs.
    pub earlier_numbers_restamped: bool,
    /// A selection that finds nothing still sets `SentNo`. Default: on.
    pub empty_selection_counts: bool,
    /// A number at or below `ReceivedNo` is refused with 400.
    pub numbers_validated: bool,
    /// An acknowledgement with a number below `ReceivedNo` lowers it. Default: on.
    pub received_no_can_fall: bool,
    /// A selection that overlaps another one fails with a lock conflict.
    pub overlaps_conflict: bool,
    /// Physical deletions arrive as tombstones; otherwise they are silent. Default: on.
    pub tombstones: bool,
    /// A deleted record set arrives as a tombstone instead of an empty set.
    pub record_set_tombstones: bool,
    /// Independent information registers arrive in the feed, as flat records. Default: on.
    pub independent_registers_in_feed: bool,
    /// Their deleted records arrive as tombstones; otherwise they are silent. Default: on.
    pub independent_register_tombstones: bool,
    /// Constants, charts, plans, business processes, tasks and calculation registers arrive in
    /// the feed. Default: on.
    pub unobserved_classes_in_feed: bool,
    /// A new node starts with every existing entry registered.
    pub new_nodes_start_full: bool,
    /// `/$count` and `$inlinecount` work; otherwise they answer 501. Default: on.
    pub count: bool,
    /// `$skip` works; otherwise it is ignored, so pages do not advance. Default: on.
    pub skip: bool,
    /// `$filter` works on entity sets; otherwise it is ignored. Default: on.
    pub filter: bool,
    /// Query options that are refused, such as `$orderby`, each with the status of the refusal.
    pub refused_options: Vec<(&'static str, u16)>,
    /// No reply to a query or a virtual table has more entries than this, and none says so.
    pub page_cap: Option<usize>,
    /// With no `$orderby`, anything but record sets comes in another order each time.
    pub unordered_rows_shuffle: bool,
    /// A query or a read by key fails with 500 if it is to send a value storage that is not empty.
    pub storage_fails: bool,
    /// It fails whenever a value storage is among its fields, even if no entry matches.
    pub storage_always_fails: bool,
    /// The time that any query of record sets takes, whatever its size.
    pub record_set_delay: Duration,
    /// Each request takes as long as its [`Cost`](crate::Cost), and not only counts it.
    pub sleeps_costs: bool,
    /// `Turnovers` works; otherwise it answers 501. Default: on.
    pub turnovers: bool,
    /// Totals are grouped by `Dimensions`; otherwise it is ignored. Default: on.
    pub dimensions: bool,
    /// The time that every thousand skipped rows cost.
    pub skip_cost: Duration,
    /// Reading an empty record set by key finds it; otherwise that is 404. Default: on.
    pub empty_sets_exist: bool,
    /// What a read by key answers if a type in the key has since been published or hidden.
    pub stale_type: StaleType,
    /// `Recorder_Key` has a navigation property, which names its document. Default: on.
    pub recorder_links: bool,
    /// Entries with the same presentation tie under `$orderby=Ref_Key`.
    pub namesakes_tie: bool,
    /// A query of record sets fails with 500 when more rows than this match, whatever `$top` is.
    pub memory_limit: Option<usize>,
    /// The limit applies to `_RecordType` sets too.
    pub memory_limit_on_flat_rows: bool,
    /// Comparing a composite without `cast` answers 500 instead of matching nothing.
    pub uncast_composite_fails: bool,
    /// `RecordsWithExtDimensions` accepts `$skip`; otherwise it answers 400.
    pub subconto_skip: bool,
    /// A filter with `+` for a space is ignored instead of refused with 400.
    pub plus_ignores_filter: bool,
    /// A new entry keeps the `Ref_Key` that it was sent with. Default: on.
    pub creation_keeps_key: bool,
    /// Creating an entry that exists is refused; otherwise it replaces the entry. Default: on.
    pub second_creation_fails: bool,
    /// `If-Match` with a stale `DataVersion` answers 412; otherwise it is ignored.
    pub if_match: bool,
    /// Strings written through OData are silently cut to this many characters.
    pub string_length: Option<usize>,
    /// A path segment over 260 characters or a query over 2,048 bytes gets an HTML error.
    pub iis_url_limits: bool,
    /// The bodies of 1C's errors, 404 included, are replaced with HTML.
    pub iis_replaces_errors: bool,
    /// Replies are compressed for clients that accept gzip. Packets in files never are.
    pub gzip: bool,
    /// Replies are chunked instead of carrying `Content-Length`.
    pub chunked: bool,
    /// Replies begin with a byte order mark. Packets in files never do.
    pub bom: bool,
}

/// The answer to a read by a key that calls a type by its former name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StaleType {
    /// 404 with code 9, as if the entry did not exist.
    NoInstance,
    /// An empty record set under the key as it was asked for. Other entries get 404 with code 9.
    EmptySet,
    /// The entry, under its present key.
    Found,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            earlier_numbers_return: true,
            earlier_numbers_restamped: false,
            empty_selection_counts: true,
            numbers_validated: false,
            received_no_can_fall: true,
            overlaps_conflict: false,
            tombstones: true,
            record_set_tombstones: false,
            independent_registers_in_feed: true,
            independent_register_tombstones: true,
            unobserved_classes_in_feed: true,
            new_nodes_start_full: false,
            count: true,
            skip: true,
            filter: true,
            refused_options: Vec::new(),
            page_cap: None,
            unordered_rows_shuffle: false,
            storage_fails: false,
            storage_always_fails: false,
            record_set_delay: Duration::ZERO,
            sleeps_costs: false,
            turnovers: true,
            dimensions: true,
            skip_cost: Duration::ZERO,
            empty_sets_exist: true,
            stale_type: StaleType::NoInstance,
            recorder_links: true,
            namesakes_tie: false,
            memory_limit: None,
            memory_limit_on_flat_rows: false,
            uncast_composite_fails: false,
            subconto_skip: false,
            plus_ignores_filter: false,
            creation_keeps_key: true,
            second_creation_fails: true,
            if_match: false,
            string_length: None,
            iis_url_limits: false,
            iis_replaces_errors: false,
            gzip: false,
            chunked: false,
            bom: false,
        }
    }
}
