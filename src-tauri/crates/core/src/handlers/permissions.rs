// Once every command has its handler, this becomes `pub(super) use crate::api::permissions::route;`.
pub(super) fn route(_: &mut crate::api::Routes<crate::host::Core>) {}
