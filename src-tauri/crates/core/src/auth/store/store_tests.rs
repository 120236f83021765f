//! The store with a fake keychain.
