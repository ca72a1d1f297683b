//! As much of PostgreSQL's protocol as a password and simple queries need.

use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const VERSION: [u8; 4] = [0, 3, 0, 0];

pub(super) struct Connection(BufReader<TcpStream>);

impl Connection {
    /// Fails if the server does not ask for the password by SCRAM.
    pub(super) async fn open(address: &str, user: &str, password: &str) -> Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let mut connection = Self(BufReader::new(socket));
        connection.send(b"", &[&VERSION, format!("user\0{user}\0\0").as_bytes()]).await?;
        let offer = connection.challenge().await?;
        ensure!(offer.contains("SCRAM-SHA-256\0"), "the server does not ask for a password");

        let hello = format!("n=,r={}", fastrand::u128(..));
        let length = u32::try_from(hello.len() + 3)?.to_be_bytes();
        connection.send(b"p", &[b"SCRAM-SHA-256\0", &length, b"n,,", hello.as_bytes()]).await?;
        let challenge = connection.challenge().await?;
        connection.send(b"p", &[prove(password, &hello, &challenge)?.as_bytes()]).await?;
        connection.rows().await?;
        Ok(connection)
    }

    /// The first column of each row. It returns once the transaction has ended.
    pub(super) async fn query(&mut self, sql: &str) -> Result<Vec<String>> {
        self.send(b"Q", &[sql.as_bytes(), b"\0"]).await?;
        let rows = self.rows().await;
        if rows.is_err() {
            // The end of this answer would otherwise pass for the whole of the next.
            self.rows().await?;
        }
        rows
    }

    async fn rows(&mut self) -> Result<Vec<String>> {
        let mut rows = Vec::new();
        loop {
            match self.receive().await? {
                (b'Z', _) => return Ok(rows),
                (b'D', row) => {
                    let mut rest = row.get(2..).context("a row is empty")?;
                    let length = rest.read_u32().await?.try_into()?;
                    let value = rest.get(..length).context("a value is null")?;
                    rows.push(str::from_utf8(value)?.to_owned());
                }
                _ => {}
            }
        }
    }

    async fn challenge(&mut self) -> Result<String> {
        match self.receive().await? {
            (b'R', body) if body.len() >= 4 => Ok(str::from_utf8(&body[4..])?.to_owned()),
            (kind, _) => bail!("the server sent {:?} before authentication", char::from(kind)),
        }
    }

    async fn send(&mut self, kind: &[u8], parts: &[&[u8]]) -> Result<()> {
        let body = parts.concat();
        let length = u32::try_from(body.len() + 4)?.to_be_bytes();
        Ok(self.0.write_all(&[kind, &length, &body].concat()).await?)
    }

    async fn receive(&mut self) -> Result<(u8, Vec<u8>)> {
        let kind = self.0.read_u8().await?;
        let mut body = vec![0; self.0.read_u32().await?.saturating_sub(4).try_into()?];
        self.0.read_exact(&mut body).await?;
        ensure!(kind != b'E', "{}", String::from_utf8_lossy(&body).replace('\0', " "));
        Ok((kind, body))
    }
}

/// The client's last message in SCRAM-SHA-256, as in RFC 5802.
fn prove(password: &str, hello: &str, challenge: &str) -> Result<String> {
    let field = |name| {
        let value = challenge.split(',').find_map(|field| field.strip_prefix(name));
        value.with_context(|| format!("the challenge has no {name}"))
    };
    let salt = BASE64_STANDARD.decode(field("s=")?)?;
    let key = hmac(&salted(password, salt, field("i=")?.parse()?), b"Client Key");
    let reply = format!("c=biws,r={}", field("r=")?);
    let signature = hmac(&Sha256::digest(key), format!("{hello},{challenge},{reply}").as_bytes());
    Ok(format!("{reply},p={}", BASE64_STANDARD.encode(xor(key, signature))))
}

/// It is slow by design, which would count as a pause in writes. So each result is kept.
fn salted(password: &str, salt: Vec<u8>, rounds: u32) -> [u8; 32] {
    type Input = (String, Vec<u8>, u32);
    static KNOWN: Mutex<Vec<(Input, [u8; 32])>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let input = (password.to_owned(), salt, rounds);
    if let Some((_, sum)) = known.iter().find(|(earlier, _)| *earlier == input) {
        return *sum;
    }
    let mut link = hmac(password.as_bytes(), &[&input.1[..], &[0, 0, 0, 1]].concat());
    let mut sum = link;
    for _ in 1..rounds {
        link = hmac(password.as_bytes(), &link);
        sum = xor(sum, link);
    }
    known.push((input, sum));
    sum
}

/// For a key of at most 64 bytes.
fn hmac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let hash = |pad: u8, rest: &[u8]| {
        let mut block = [pad; 64];
        block.iter_mut().zip(key).for_each(|(byte, key)| *byte ^= key);
        Sha256::new().chain_update(block).chain_update(rest).finalize()
    };
    hash(0x5c, &hash(0x36, message)).into()
}

fn xor(left: [u8; 32], right: [u8; 32]) -> [u8; 32] {
    std::array::from_fn(|at| left[at] ^ right[at])
}
