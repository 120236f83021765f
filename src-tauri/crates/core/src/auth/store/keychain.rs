//! The one small key in the system's keychain, and sealing secrets with it.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use secrecy::SecretString;

use crate::auth::random_id;

const SERVICE: &str = "keyrack";

/// Opens the keychain. Every call to it, and to what it returns, may block for good.
pub type Keychain = Arc<dyn Fn() -> keyring_core::Result<Store> + Send + Sync>;
type Store = Arc<keyring_core::CredentialStore>;

pub struct Key {
    /// The name of its keychain entry.
    pub entry: String,
    cipher: LessSafeKey,
}

pub fn system() -> Keychain {
    #[cfg(target_os = "macos")]
    use apple_native_keyring_store::keychain::Store as Native;
    #[cfg(windows)]
    use windows_native_keyring_store::Store as Native;
    #[cfg(target_os = "linux")]
    use zbus_secret_service_keyring_store::Store as Native;

    Arc::new(|| Ok(Native::new()? as Store))
}

impl Key {
    pub fn fetch(keychain: &Keychain, entry: String) -> Result<Self> {
        let read = keychain().and_then(|store| store.build(SERVICE, &entry, None)?.get_password());
        match read {
            Ok(text) => Self::new(entry, &BASE64_STANDARD.decode(text)?),
            Err(keyring_core::Error::NoEntry) => bail!("it no longer holds Keyrack's key"),
            Err(error) => bail!("{error}"),
        }
    }

    /// Each key gets an entry of its own, so that no other data folder's key is ever replaced.
    pub fn create(keychain: &Keychain) -> Result<Self> {
        let (entry, bytes) = (format!("secrets-{}", random_id()), rand::random::<[u8; 32]>());
        keychain()?.build(SERVICE, &entry, None)?.set_password(&BASE64_STANDARD.encode(bytes))?;
        Self::new(entry, &bytes)
    }

    /// Base64 of a random nonce, the ciphertext and its tag.
    pub fn seal(&self, text: &str) -> Result<String> {
        let nonce = rand::random::<[u8; NONCE_LEN]>();
        let mut bytes = text.as_bytes().to_vec();
        self.cipher
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .map_err(|_| anyhow!("Cannot encrypt a secret"))?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &bytes].concat()))
    }

    pub fn unseal(&self, sealed: &str) -> Option<SecretString> {
        let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let text = self.cipher.open_in_place(nonce, Aad::empty(), rest).ok()?;
        Some(str::from_utf8(text).ok()?.into())
    }

    fn new(entry: String, bytes: &[u8]) -> Result<Self> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, bytes).ok();
        Ok(Self { entry, cipher: LessSafeKey::new(key.context("Keyrack's key in it is damaged")?) })
    }
}
