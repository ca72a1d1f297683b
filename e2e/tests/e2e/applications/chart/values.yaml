replicas: 2
tier: small
disk: {size: 1Gi, class: fast}
users: {admin: {role: owner}}
fail: false
