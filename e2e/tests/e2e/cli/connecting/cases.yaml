# kubectl and fleetwright each list Fleets with the same kubeconfig, environment and flags.
#
#   cluster: added to the kubeconfig's cluster.    user: replaces the administrator's certificate.
#   outcome: allowed (the default), unauthorized, failed, or `forbidden USER`.
#   via: what the proxy saw, if it was used.       says: a part of fleetwright's error.
#   kubectl: kubectl's outcome, where fleetwright differs on purpose.
#
# Go sends neither `localhost` nor 127.0.0.1 through the environment's proxy. It does send 0.0.0.0 and LOCALHOST, which
# reach the same API server on loopback.

# Proxies from the environment
- {name: HTTPS_PROXY, cluster: &ip {server: "https://0.0.0.0:$PORT", tls-server-name: localhost}, env: {HTTPS_PROXY: "http://$PROXY"}, via: http}
- {name: lower case and no scheme, cluster: *ip, env: {HTTPS_PROXY: "", https_proxy: $PROXY}, via: http}
- {name: SOCKS from the environment, cluster: *ip, env: {HTTPS_PROXY: "socks5://$PROXY"}, via: socks5}
- {name: variables for other schemes, cluster: *ip, env: {HTTP_PROXY: $PROXY, ALL_PROXY: $PROXY}}
- {name: loopback address, env: {HTTPS_PROXY: $PROXY}}
- {name: localhost, cluster: {server: "https://localhost:$PORT"}, env: {HTTPS_PROXY: $PROXY}}
- {name: NO_PROXY star, cluster: *ip, env: {HTTPS_PROXY: $PROXY, NO_PROXY: "a.example,*"}}
- {name: NO_PROXY untidy, cluster: *ip, env: {HTTPS_PROXY: $PROXY, no_proxy: "<local>,, 0.0.0.0 ,"}}
- {name: NO_PROXY network, cluster: *ip, env: {HTTPS_PROXY: $PROXY, NO_PROXY: 0.0.0.0/8}}
- {name: NO_PROXY other network, cluster: *ip, env: {HTTPS_PROXY: $PROXY, NO_PROXY: 10.0.0.0/8}, via: http}
- {name: NO_PROXY port, cluster: *ip, env: {HTTPS_PROXY: $PROXY, NO_PROXY: "0.0.0.0:$PORT"}}
- {name: NO_PROXY other port, cluster: *ip, env: {HTTPS_PROXY: $PROXY, NO_PROXY: "0.0.0.0:1"}, via: http}
- {name: NO_PROXY name, cluster: &named {server: "https://LOCALHOST:$PORT"}, env: {HTTPS_PROXY: $PROXY, NO_PROXY: LocalHost}}
- {name: NO_PROXY subdomains, cluster: *named, env: {HTTPS_PROXY: $PROXY, NO_PROXY: ".localhost,host"}, via: http}

# proxy-url
- {name: proxy-url ignores NO_PROXY, cluster: {proxy-url: "http://$PROXY"}, env: {NO_PROXY: "*"}, via: http}
- {name: HTTP login, cluster: {proxy-url: "http://ada:s3cret%40@$PROXY"}, via: "http ada:s3cret@"}
- {name: HTTPS login, cluster: {proxy-url: "https://ada:s3cret@$PROXY"}, via: "https ada:s3cret"}
- {name: SOCKS login, cluster: {proxy-url: "socks5://ada:s3cret%40@$PROXY"}, via: "socks5 ada:s3cret@"}
- {name: refused login, cluster: {proxy-url: "http://eve:s3cret@$PROXY"}, via: "http eve:s3cret", outcome: failed, says: through the proxy}
- {name: unknown scheme, cluster: {proxy-url: "ftp://ada:s3cret@$PROXY"}, outcome: failed, says: proxy-url is not}

# Finding the kubeconfig
- {name: missing empty and repeated files, env: {KUBECONFIG: "$DIR/absent::$DIR/empty:$CONFIG:$CONFIG:"}}
- {name: a file with no current context, env: {KUBECONFIG: "$DIR/unset.yaml:$CONFIG"}}
- {name: the first user wins, env: {KUBECONFIG: "$DIR/more/user.yaml:$CONFIG"}, outcome: forbidden $ACCOUNT}
- {name: a broken file, env: {KUBECONFIG: "$CONFIG:$DIR/broken.yaml"}, outcome: failed, says: broken.yaml is not valid YAML at line 1}
- {name: the flag wins, env: {KUBECONFIG: $DIR/broken.yaml}, flags: --kubeconfig $CONFIG}
- {name: the flag names no file, flags: --kubeconfig $DIR/absent, outcome: failed, says: missing or empty}
- {name: the context does not exist, flags: --context absent, outcome: failed, says: no context absent}

# The server's certificate
- {name: unknown authority, cluster: {certificate-authority: ""}, outcome: failed, says: invalid peer certificate}
- {name: another name, cluster: {tls-server-name: other.example}, outcome: failed, says: invalid peer certificate}
- {name: another name behind a proxy, cluster: {server: "https://0.0.0.0:$PORT", proxy-url: "http://$PROXY"}, via: http, outcome: failed, says: invalid peer certificate}
- {name: unverified, cluster: {certificate-authority: "", insecure-skip-tls-verify: true}}
- {name: verified and unverified, cluster: {insecure-skip-tls-verify: true}, outcome: failed, says: has both}

# Credentials
- {name: tokenFile with a line break, user: {tokenFile: token, token: ""}, outcome: forbidden $ACCOUNT}
- {name: tokenFile before token, user: {tokenFile: token, token: s3cret}, outcome: forbidden $ACCOUNT}
- {name: missing tokenFile, user: {tokenFile: absent}, outcome: failed, says: cannot use the tokenFile}
- {name: wrong token, user: {token: s3cret}, outcome: unauthorized}
- {name: X.509 v1, user: {client-certificate: v1.crt, client-key: ../admin.key}}
- {name: another key, user: {client-certificate: ../admin.crt, client-key: ../server.key}, outcome: failed, says: does not belong}
- name: a plugin with a token
  user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: IfAvailable, command: cat, args: [$DIR/token.json]}}
  outcome: forbidden $ACCOUNT
- name: a plugin with X.509 v1
  user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [$DIR/v1.json]}}
- {name: a plugin that fails, user: &failing {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: "false"}}, outcome: failed, says: plugin false failed}

# --token, --as and --as-group
- {name: --token, user: {token: s3cret}, flags: --token $TOKEN, outcome: forbidden $ACCOUNT}
- {name: --token spares the plugin, user: *failing, flags: --token $TOKEN, outcome: forbidden $ACCOUNT}
- {name: --token replaces a certificate, flags: --token $TOKEN, outcome: forbidden $ACCOUNT, kubectl: allowed}
- {name: an empty --token, flags: --token=, outcome: failed, says: the token is empty, kubectl: allowed}
- {name: --as, flags: --as ada, outcome: forbidden ada}
- {name: --as-group, flags: --as ada --as-group one --as-group system:masters --as-group two}
- {name: --as-group alone, flags: --as-group system:masters, outcome: failed, says: only with a user}
- {name: --as keeps the stored groups, user: &acting {client-certificate: ../admin.crt, client-key: ../admin.key, as: bob, as-groups: ["system:masters"]}, flags: --as ada}
- {name: --as-group replaces them, user: *acting, flags: --as-group one, outcome: forbidden bob}
