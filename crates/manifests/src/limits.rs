//! How much input is too much. The manual states these in `docs/check.md`.

pub(crate) const MIB: usize = 1 << 20;

/// One object, as written and with its aliases expanded. The API server takes 3 MiB of JSON.
pub(crate) const OBJECT_BYTES: usize = 16 * MIB;

/// Mappings, lists and scalars in one object.
pub(crate) const OBJECT_VALUES: usize = 500_000;

/// Levels of mappings and lists in one object.
pub(crate) const DEPTH: usize = 100;

/// Keys and values that the aliases of one document may stand for.
pub(crate) const ALIASED_VALUES: usize = 250_000;

/// A chart archive once unpacked, with its subcharts. Helm has the same limit.
pub(crate) const ARCHIVE_BYTES: usize = 100 * MIB;

/// Archives within archives.
pub(crate) const ARCHIVE_DEPTH: usize = 5;

/// How much of a document is read before it is parsed. The rest is streamed.
pub(crate) const BUFFERED_BYTES: usize = 2 * MIB;
