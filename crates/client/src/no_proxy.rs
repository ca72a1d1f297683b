//! Which servers `NO_PROXY` exempts, by the rules of Go, which kubectl is written in.
//!
//! kube's matcher refuses an empty entry, and does not let `example.com` cover its subdomains.
//! hyper-util's knows no ports. Neither exempts loopback.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// Whether `server` is reached directly, whatever proxy the environment names.
pub(crate) fn exempts(no_proxy: &str, server: &Uri) -> bool {
    let host = server.host().unwrap_or_default();
    if host == "localhost" || address(host).is_some_and(|it| it.is_loopback()) {
        return true;
    }
    let port =
        server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 });
    let host = host.to_lowercase();
    no_proxy.to_lowercase().split(',').any(|entry| covers(entry.trim(), &host, port))
}

fn covers(entry: &str, host: &str, port: u16) -> bool {
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|it| network.contains(&it));
    }
    let name = match entry.rsplit_once(':') {
        // The colons of a bare IPv6 address set off no port.
        Some((name, only)) if address(entry).is_none() && only.parse() == Ok(port) => name,
        _ => entry,
    };
    match address(host) {
        _ if entry == "*" => true,
        Some(ip) => address(name) == Some(ip),
        None => match name.strip_prefix("*.").or(name.strip_prefix('.')) {
            Some(parent) => is_below(host, parent),
            None => !name.is_empty() && (host == name || is_below(host, name)),
        },
    }
}

fn is_below(host: &str, parent: &str) -> bool {
    host.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|it: IpAddr| it.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_cover_what_they_do_in_kubectl() {
        let table: [(&str, &[&str], &[&str]); 7] = [
            (
                "https://API.example.com:6443",
                &["*", "a,*", "api.example.com", "Example.com", ".example.com", "*.example.com"],
                &["", ",", "ample.com", ".api.example.com", "*example.com", "a example.com"],
            ),
            (
                "https://api.example.com",
                &["example.com:443", "a, ,<local>, example.com ,"],
                &["example.com:6443", ":443", "https://api.example.com", "10.0.0.0/8"],
            ),
            ("http://api.example.com", &["example.com:80"], &["example.com:443"]),
            (
                "https://10.1.2.3:6443",
                &["10.1.2.3", "10.1.2.3:6443", "10.0.0.0/8", "10.9.9.9/8", "*"],
                &["10.1.2.3:443", "10.2.0.0/16", "10.*", "2.3", "::/0"],
            ),
            (
                "https://[fd00::443]",
                &["fd00::443", "fd00:0::443", "[fd00::443]:443", "fd00::/8"],
                &["[fd00::443]:6443", "fd00::443:443", "0.0.0.0/0"],
            ),
            ("https://localhost:6443", &[""], &[]),
            ("https://[::1]:6443", &[""], &[]),
        ];
        for (server, direct, proxied) in table {
            for no_proxy in direct.iter().chain(proxied) {
                let is_exempt = exempts(no_proxy, &server.parse().unwrap());
                assert_eq!(is_exempt, direct.contains(no_proxy), "{server} with {no_proxy:?}");
            }
        }
    }
}
