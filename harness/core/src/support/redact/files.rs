//! Tells whether a file holds a secret, by its name or by its content.

use std::io::{self, Read};
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::bytes::Regex;

use super::credentials::{self, pattern};

/// Files of credentials are small. A longer file is judged by this much of its start.
const SEARCHED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum SecretFile {
    #[strum(to_string = "its name is that of a file of credentials")]
    Name,
    #[strum(to_string = "it holds a private key")]
    PrivateKey,
    #[strum(to_string = "it holds a password or a token")]
    Credential,
}

/// Whether tools keep credentials under this path, which is relative to a project.
pub fn is_secret_path(path: &Utf8Path) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) (?:^|/) (?:
                \.(?:ssh|gnupg|aws|azure|kube|docker|secrets)/.* | \.config/(?:gcloud|gh)/.*
              | \.env(?:rc|[._-][^/]*)? | [^/]*\.(?:env|key|p12|pfx|jks|keystore|kdbx|keytab|ppk)
              | [^/]*\.(?:tfvars|tfstate) | id_(?:rsa|dsa|ecdsa|ed25519)(?:_[\w-]+)?
              | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|s3cfg|my\.cnf) | kubeconfig
              | \.(?:git-credentials|vault-token|\w+_history) | \.?token
              | \.?(?:credentials?|secrets?|passwords?)(?:\.(?:json|toml|ya?ml|ini|cfg|txt))?
            ) $",
        )
    });
    let is_template = matches!(path.extension(), Some("example" | "sample" | "template"));
    !is_template && SECRET.is_match(path.as_str().as_bytes())
}

/// Why the file `path` of `folder` must not be sent away unasked, if it must not.
pub fn secret_in_file(folder: &Utf8Path, path: &Utf8Path) -> io::Result<Option<SecretFile>> {
    // Libraries hold the header alone, to parse keys with, so the key's first line must follow it.
    static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:[\w+/]{16}|Proc-Type:|Version:)")
    });
    if is_secret_path(path) {
        return Ok(Some(SecretFile::Name));
    }
    let mut content = Vec::new();
    fs_err::File::open(folder.join(path))?.take(SEARCHED_BYTES).read_to_end(&mut content)?;
    // Any pattern can occur by chance in a program or in binary data.
    if content.contains(&0) {
        return Ok(None);
    }
    if PRIVATE_KEY.is_match(&content) {
        return Ok(Some(SecretFile::PrivateKey));
    }
    Ok(credentials::is_in_file(&String::from_utf8_lossy(&content))
        .then_some(SecretFile::Credential))
}
