# CRDs that the API server takes or refuses. `check` must say the same of each without a cluster.

# Merged into the CRD.
crds:
  taken:
  - {spec: {preserveUnknownFields: false, conversion: {strategy: None}}}
  - {spec: {names: {singular: shop, shortNames: [s1], categories: [all], listKind: Shops}}}
  - {metadata: {labels: {chart: shop-1.0_a}}}
  - {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: b}}}}}}
  - {metadata: {name: shops.x-k8s.io}, spec: {group: x-k8s.io}}
  - {metadata: {name: shops.a.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: a.k8s.io}}
  refused:
  - {metadata: {name: shops.a.k8s.io}, spec: {group: a.k8s.io}}
  - {metadata: {name: shops.town}, spec: {group: town}}
  - {metadata: {labels: {chart: shop-1.0+a}}}
  - {metadata: {annotations: {wave: 1}}}
  - {spec: {preserveUnknownFields: true}}
  - {spec: {names: {shortNames: [Shop]}}}
  - {spec: {names: {kind: Sh_op}}}
  - {spec: {names: {listKind: Shop}}}
  - {spec: {names: {shortName: s}}}
  - {spec: {conversion: {strategy: Magic}}}
  - {spec: {conversion: {strategy: Webhook}}}
  - {spec: {conversion: {strategy: None, webhook: {conversionReviewVersions: [v1]}}}}
  - {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "http://127.0.0.1:1"}}}}}
  - {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v9], clientConfig: {url: "https://127.0.0.1:1"}}}}}
  - {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: a}}}}}}

# Merged into its version, which has the string `a`.
versions:
  taken:
  - {deprecated: true, deprecationWarning: Use v2}
  - {additionalPrinterColumns: [{name: A, type: date, jsonPath: .b}]}
  - {selectableFields: [{jsonPath: .a}]}
  - {subresources: {status: {}, scale: {specReplicasPath: .spec.n, statusReplicasPath: .status.n}}}
  - {schema: {openAPIV3Schema: {oneOf: [{required: [a]}]}}}
  - {schema: {openAPIV3Schema: {properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}}}}}
  - {schema: {openAPIV3Schema: {x-kubernetes-validations: [{rule: "self.metadata.name != self.kind"}]}}}
  refused:
  - {name: 1v}
  - {subresource: {status: {}}}
  - {name: v1.0}
  - {deprecationWarning: Use v2}
  - {additionalPrinterColumns: [{name: A, type: text, jsonPath: .a}]}
  - {additionalPrinterColumns: [{name: A, type: string, jsonPath: a}]}
  - {selectableFields: [{jsonPath: .b}]}
  - {selectableFields: [{jsonPath: .a}, {jsonPath: .a}]}
  - {subresources: {scale: {specReplicasPath: .n, statusReplicasPath: .status.n}}}
  - {subresources: {status: {}}, schema: {openAPIV3Schema: {oneOf: [{required: [a]}]}}}
  - {schema: {openAPIV3Schema: {oneOf: [{properties: {b: {minLength: 1}}}]}}}
  - {schema: {openAPIV3Schema: {type: string}}}
  - {schema: {openAPIV3Schema: {nullable: true}}}
  - {schema: {openAPIV3Schema: {additionalProperties: true}}}
  - {schema: {openAPIV3Schema: {properties: {kind: {type: integer}}}}}
  - {schema: {openAPIV3Schema: {properties: {kind: {type: string, default: Shop}}}}}
  - {schema: {openAPIV3Schema: {properties: {metadata: {type: object, description: Its name}}}}}
  - {schema: {openAPIV3Schema: {properties: {metadata: {type: object, properties: {labels: {type: object}}}}}}}
  - {schema: {openAPIV3Schema: {x-kubernetes-validations: [{rule: "has(self.metadata.labels)"}]}}}

# The schema of the field `a`.
fields:
  taken:
  - {x-kubernetes-preserve-unknown-fields: true}
  - {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
  - {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}]}
  - {type: object, properties: {b: {type: string}}, additionalProperties: true}
  - {type: object, oneOf: [{properties: {b: {minLength: 1}}}]}
  - {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  - {type: array, items: {type: string}, uniqueItems: false, x-kubernetes-list-type: set}
  - {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [b], items: {type: object, properties: {b: {type: string, default: x}}}}
  - {type: object, default: {}, properties: {b: {type: string, default: x}}}
  - {type: string, format: anything, example: a, title: A}
  - {type: string, pattern: '^\Qa(\E$'}
  - {type: string, pattern: '\\u0041'}
  - {type: string, pattern: '^[\w-.]+\/{a}(?i:b)(?P<c>\d{1,1000}?)\012\_\z'}
  - {type: string, x-kubernetes-validations: [{rule: self == oldSelf, reason: FieldValueForbidden, messageExpression: "'not ' + self"}]}
  - {type: string, x-kubernetes-validations: [{rule: "!oldSelf.hasValue() || oldSelf.value() == self", optionalOldSelf: true}]}
  - {type: object, additionalProperties: {type: string}, x-kubernetes-validations: [{rule: "true", fieldPath: "['b.c']"}]}
  - {type: object, x-kubernetes-map-type: atomic, properties: {b: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}}
  - {type: array, items: {type: integer, x-kubernetes-validations: [{rule: self > 0 && self < 9 && self != 5}]}}
  - {type: array, items: {type: object, required: [name], properties: {name: {type: string}}, x-kubernetes-validations: [{rule: "self.name in ['a', 'b']"}]}}
  refused:
  - {}
  - {type: array}
  - {type: object, additionalProperties: {}}
  - {type: object, properties: {b: {type: string}}, additionalProperties: false}
  - {type: object, properties: {b: {type: string}}, additionalProperties: {type: string}}
  - {type: object, x-kubernetes-preserve-unknown-fields: false}
  - {type: object, x-kubernetes-preserve-unknown-field: true}
  - {type: object, x-kubernetes-embedded-resource: true}
  - {type: object, x-kubernetes-map-type: deep}
  - {type: object, patternProperties: {b: {type: string}}}
  - {type: string, $ref: "#/b"}
  - {type: string, anyOf: [{type: string}]}
  - {type: string, not: {description: None}}
  - {type: string, allOf: [{x-kubernetes-validations: [{rule: "true"}]}]}
  - {type: string, x-kubernetes-list-type: set}
  - {x-kubernetes-int-or-string: true, x-kubernetes-preserve-unknown-fields: true}
  - {type: array, items: {type: string}, uniqueItems: true}
  - {type: array, items: {type: object}, x-kubernetes-list-type: set}
  - {type: array, items: {type: string, nullable: true}, x-kubernetes-list-type: set}
  - {type: array, items: {type: object}, x-kubernetes-list-type: map}
  - {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [b], items: {type: object, properties: {b: {type: string}}}}
  - {type: string, pattern: "^(?!a)"}
  - {type: string, pattern: '(a)\1'}
  - {type: string, pattern: "a{1001}"}
  - {type: string, pattern: "a++"}
  - {type: string, pattern: '\u{41}'}
  - {type: string, pattern: '[\u0000-\u00ff]'}
  - {type: string, pattern: "*.yaml"}
  - {type: string, default: 1}
  - {type: string, enum: [b], default: c}
  - {type: object, default: {b: c}}
  - {type: object, default: {}, required: [b], properties: {b: {type: string, default: x}}}
  - {type: integer, default: 0, x-kubernetes-validations: [{rule: self > 0}]}
  - {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}
  - {type: string, x-kubernetes-validations: [{rule: ""}]}
  - {type: string, x-kubernetes-validations: [{rule: "true ||\n false"}]}
  - {type: string, x-kubernetes-validations: [{rule: "true", message: "a\nb"}]}
  - {type: string, x-kubernetes-validations: [{rule: "true", reason: Bad}]}
  - {type: string, x-kubernetes-validations: [{rule: "true", fieldPath: .b}]}
  - {type: string, x-kubernetes-validations: [{rule: "true", optionalOldSelf: true}]}
  - {type: string, x-kubernetes-validations: [{rule: "true", messageExpression: "1"}]}
  - {type: integer, x-kubernetes-validations: [{rule: "true", messageExpression: "'not ' + string(self)"}]}
  - {type: array, maxItems: 9, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}
  - {type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(x, x.matches('^a'))"}]}
  - {type: array, items: {type: integer}, x-kubernetes-validations: [{rule: "self.all(x, self.exists_one(z, x == z))"}]}
  - {type: array, items: {type: integer, x-kubernetes-validations: [{rule: self > 0 && self < 9 && self > 1 && self < 8}]}}
  - {type: array, items: {type: object, properties: {name: {type: string}}, x-kubernetes-validations: [{rule: "self.name in ['a', 'b']"}]}}

# Rules on an object of this schema. For each that is taken, the costs must be equal too.
object:
  type: object
  properties:
    s: {type: string, maxLength: 100}
    choice: {type: string, enum: [a, abcdefghijklmnopqrstuvwxyz]}
    i: {type: integer}
    f: {type: number}
    b: {type: boolean}
    port: {x-kubernetes-int-or-string: true}
    namespace: {type: string, maxLength: 63}
    a-b: {type: string, maxLength: 20}
    time: {type: string, format: date-time}
    span: {type: string, format: duration}
    blob: {type: string, format: byte, maxLength: 50}
    l: {type: array, maxItems: 10, items: {type: string, maxLength: 30}}
    numbers: {type: array, maxItems: 7, items: {type: integer}}
    times: {type: array, items: {type: string, format: date-time}}
    m: {type: object, maxProperties: 12, additionalProperties: {type: string, maxLength: 40}}
    users: {type: array, maxItems: 5, items: {type: object, properties: {name: {type: string, maxLength: 25}, id: {type: integer}}}}
    open: {type: object, x-kubernetes-preserve-unknown-fields: true}
    free: {x-kubernetes-preserve-unknown-fields: true}
rules:
  taken:
  - has(self.s) && !self.b
  - "has(self.s) ? self.s.size() > 1 : size(self.l) + size(self.m) == -self.i"
  - self.i < 1.5 && self.f * 2.0 >= double(self.i % 2)
  - self.s == self.__namespace__ || self.s < self.a__dash__b
  - self.open == null || self.time == null
  - self.choice.matches('^[a-z]+$') && matches(self.s, 'a')
  - self.s.startsWith('abcdefghijklm') && self.s.endsWith(self.choice) && self.s.contains(self.s)
  - (self.s + '.' + self.choice).lowerAscii().trim().substring(1).matches(r'^\d+$')
  - self.s.matches(r"""^(\*\.)?a$""") && self.s.matches('^\\d+ab$')
  - self.s.replace('a', 'bcd').contains('x') && self.s.replace('ab', '').contains('x')
  - self.s.split(',').all(x, x.matches('abcd')) && self.s.split(',', 2).all(x, x != '')
  - self.s.find('[a-z]+') in self.l && self.s.findAll('a').size() > self.s.indexOf('a')
  - self.l.join(', ').matches('abcd') && self.l.isSorted() && self.l.indexOf('a') > self.numbers.sum()
  - self.s in self.m && self.m['a'] == self.l[0] && self.m.b == 'a'
  - self.m.all(k, k.matches('abcd') && self.m[k].matches('abcd'))
  - self.l.exists(x, x == self.s) && (self.l + self.l).all(x, x != 'a')
  - self.users.all(a, self.users.exists_one(b, a.name == b.name && a.id == b.id))
  - self.users.filter(u, has(u.name)).all(u, u.id > 0)
  - self.users.map(u, u.name).all(x, x.contains('a')) && self.users.map(u, u.id > 0, u.id).max() < 9
  - self.users.filter(u, u.id > 0)[0].name == 'a'
  - self.times.all(x, true)
  - self.time + self.span > timestamp('2020-01-01T00:00:00Z') && self.time.getHours('UTC') > 0
  - self.span == duration('1h') && type(self.span) == google.protobuf.Duration
  - bytes(self.s) == self.blob && string(self.blob).contains('a') && int(self.s) > 0
  - "type(self.port) == int ? self.port > 0 : self.port.endsWith('%')"
  - self.port == 1 || dyn(self.s) == 1
  - self.?s.orValue('') == 'a' && self.m[?'a'].hasValue() && self.?users[0].id.orValue(0) > 0
  - self.?s.optMap(x, x.size()).orValue(1) == 1 && optional.of(1).or(optional.none()).value() == 1
  - sets.contains(self.l, ['a']) && sets.equivalent(self.l, self.l)
  - isURL(self.s) && url(self.s).getHost() == 'a' && 'a' in url(self.s).getQuery()
  - isQuantity(self.s) && quantity(self.s).add(1).isGreaterThan(quantity('1Gi'))
  - isIP(self.s) && ip(self.s).family() == 4 && ip.isCanonical(self.s)
  - cidr(self.s).containsIP(self.s) && cidr(self.s).containsCIDR(cidr(self.s).masked())
  - "'%s %d'.format([self.s, 1]) == 'a' && strings.quote(self.s).contains('a')"
  refused:
  - self.s ==
  - self.s
  - self.port
  - self.missing == 1
  - has(self.free)
  - has(self.open.x)
  - other == 1
  - self.a-b == 'a'
  - self.s.lenght() > 1
  - cel.bind(x, self.s, x == 'a')
  - self.i == 1.0
  - self.i == '1'
  - self.s == null
  - self.s > 1
  - self.s.size() == 1u
  - self.b && self.s
  - "self.b ? true : 'a'"
  - "[1, 'a'].size() == 2"
  - self.i in self.l
  - self.l['a'] == 'a'
  - self.l.all(x, x)
  - self.users.all(u, u.age > 0)
  - self.i.all(x, true)
  - self.time > '2020'
  - self.s.matches('(')
  - self.?s.orValue('').matches('a')
  - self.m.b.contains('a')
  - self.times.all(a, self.times.all(b, a <= b))

# What servers before 1.34 lack, or reckon otherwise.
newRules:
  taken:
  - self.s in ['a', 'b'] && {'a':self.s}['a'].contains('b') && [self.s][0].contains('b')
  - self.l.all(i, x, x.matches('abcd')) && self.m.exists(k, v, k == v) && self.l.existsOne(i, x, i == 0)
  - self.l.transformList(i, x, i > 0, x).size() == self.m.transformMap(k, v, v).size()
  - self.m.transformMapEntry(k, v, {v:k}).size() > 0
  - self.namespace == 'a' && self.l.first().hasValue()
  - "!format.dns1123Label().validate(self.s).hasValue()"
  - isSemver(self.s) && semver(self.s).major() > 0
  - quantity(self.s) == quantity('1') && ip(self.s) == ip('::1') && sign(quantity(self.s)) == 1
  refused: []
