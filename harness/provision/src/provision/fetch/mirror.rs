//! Keeps a mirror's address to one place.
//!
//! Any part of an address can be a credential: the user and password, a path such as `/t/TOKEN/`,
//! or the query. The conda libraries quote addresses in their errors and store them in the index
//! cache. So they are given an alias, which becomes the real address only as a request is sent.

use reqwest::{Client, Request, Response, ResponseBuilderExt, Url};
use reqwest_middleware::{Middleware, Next};
use warpcheck_core::support::{Error, Result, digest};

pub struct Mirror {
    /// The path of both ends in a slash.
    address: Url,
    pub alias: Url,
    client: Client,
}

impl Mirror {
    /// `None` if `channel` is a channel's name or a folder. An error never quotes `channel`.
    pub fn parse(channel: &str, client: &Client) -> Result<Option<Self>> {
        let is_folder = ["/", "./", "../", "~", "file:"].iter().any(|it| channel.starts_with(it));
        if is_folder || channel.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c)) {
            return Ok(None);
        }
        let address =
            Url::parse(channel).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
        address.map(|address| Some(Self::at(address, client))).ok_or_else(not_a_channel)
    }

    pub fn at(mut address: Url, client: &Client) -> Self {
        address.set_path(&format!("{}/", address.path().trim_end_matches('/')));
        // Each mirror has an index cache of its own, which a new password does not discard.
        let id = digest::of_value(&(address.origin().ascii_serialization(), address.path()));
        let alias = format!("https://mirror.invalid/{}/", digest::short(&id));
        Self { alias: alias.parse().expect("the alias is a URL"), address, client: client.clone() }
    }

    /// The real address behind `url`. A sharded index can also name other servers, and those are
    /// not sent the credentials.
    fn reveal(&self, url: &Url) -> Url {
        if url.host() != self.alias.host() {
            return url.clone();
        }
        let relative = self.alias.make_relative(url).and_then(|it| self.address.join(&it).ok());
        let mut real = relative.unwrap_or_else(|| self.address.clone());
        // An index may name its shards by a path from the server's root.
        if !url.path().starts_with(self.alias.path()) {
            real.set_path(url.path());
        }
        real.set_query(self.address.query().or(url.query()));
        real
    }
}

pub fn not_a_channel() -> Error {
    Error::input("WARPCHECK_CHANNEL must be an http or https URL, a folder or a channel's name")
}

#[async_trait::async_trait]
impl Middleware for Mirror {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut http::Extensions,
        next: Next<'_>,
    ) -> reqwest_middleware::Result<Response> {
        // The builder turns a user and a password into an Authorization header.
        let real = self.client.request(request.method().clone(), self.reveal(request.url()));
        let real = real.headers(request.headers().clone()).build();
        let sent = next.run(real.map_err(reqwest::Error::without_url)?, extensions).await;
        let (mut parts, body) =
            http::Response::from(sent.map_err(|it| it.without_url())?).into_parts();
        // A response remembers its address, which is replaced by the one that was asked for.
        let mut asked = http::Response::builder().url(request.url().clone());
        parts.extensions.extend(asked.extensions_mut().map(std::mem::take).unwrap_or_default());
        Ok(http::Response::from_parts(parts, body).into())
    }
}
