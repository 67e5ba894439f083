schema_version: 2
case_id: pr-000001-7bc4de78290a
pull_request:
  number: 1
  title: Cache order look-ups
  body: Saves a query.
  html_url: https://github.example.com/acme/shop/pull/1
  base:
    sha: c65d8fcab16b39484a1ff3685b319c01ae93bfb9
    ref: main
  head:
    sha: ffe22919c682ded6cf61acd0b09a54393b2dbf0a
    ref: change-1
  author:
    login: dev
    type: User
  url: https://github.example.com/api/v3/repos/acme/shop/pulls/1
  state: closed
  created_at: '2026-01-05T09:02:00Z'
  updated_at: '2026-01-05T09:20:00Z'
  merged_at: '2026-01-05T09:20:00Z'
  closed_at: '2026-01-05T09:20:00Z'
  title_sha256: 7c30561a78b00be5be064d1ff016dd9660a59c81c0da388b547c37a9a550bc8e
  body_sha256: 5f396c2d4fc76dd592c3789d7a19f34abe8d735f508b1ed4ba8d10ed5e234612
snapshot:
  status: ready
  policy: explicit_head
  requested_head: 7bc4de78290a580413cfaa97dfe53b8e23c528cf
  requested_base_sha: c65d8fcab16b39484a1ff3685b319c01ae93bfb9
  original_base_sha: c65d8fcab16b39484a1ff3685b319c01ae93bfb9
  original_head_sha: 7bc4de78290a580413cfaa97dfe53b8e23c528cf
  base_resolution: merge_base_v1
  base_tree_sha: 84c364035a535ecbf356296449b4e490d3730feb
  head_tree_sha: 44e37fcc483f840369ca6206c4320b99f1861488
  diff_sha256: 552e2c97a6f4e08bd6a621760f1399a768fc30c2f24a2a7b5b3f456a6560748c
  bundle_file: snapshots/pr-000001-7bc4de78290a.bundle
  bundle_sha256: d451aaa3dd391e572046da306ae269b79e636a85cc5a6a77ce4ebde883e9ddc1
  changed_files:
  - shop/cache.py
  lines_changed: 5
  error: null
source:
  import_file: imports/pr-000001.json
  import_sha256: d57a97a4d2d03ec97dedf7f6bdf6f6a1da435521ca3fe3897360a3c06539ddf8
curation:
  state: ready
  snapshot_attested: true
  clean_attested: false
  gold_status: findings
  gold_mode: mixed
  findings:
  - title: Cache key ignores the tenant
    body: Two tenants with one order number share an entry.
    severity: null
    location:
      path: shop/cache.py
      start_line: 5
      end_line: 5
    finding_id: 66c017e9285a310fb0e1231eeb08b6b9995e5c9e9c375b8335a363f0996a72a1
    provenance:
      kind: authored
      source_ids: []
    optional: false
    promoted_from: null
  - title: The cache never evicts an order
    body: Memory grows with every order.
    severity: null
    location:
      path: shop/cache.py
      start_line: 1
      end_line: 1
    finding_id: dfaa10fdd0f2f3f7c695d9acf2f58a2e980d9fb598636e858e03b524c20a1468
    provenance:
      kind: edited
      source_ids:
      - github:inline_comment:5000000009
    optional: false
    promoted_from: null
  - title: The function has no docstring
    body: The function has no docstring.
    severity: null
    location:
      path: shop/cache.py
      start_line: 4
      end_line: 4
    finding_id: 74834cf0cb0202db017c35ff96ef8b8fbff2a65dd33db089cbc5b1df0f3fcfb7
    provenance:
      kind: authored
      source_ids: []
    optional: true
    promoted_from: null
  exclusions: []
  case_exclusion: null
  seen_findings: []
candidates:
- title: does this ever get emptied?
  body: does this ever get emptied?
  severity: null
  location:
    path: shop/cache.py
    start_line: 1
    end_line: 1
  source_id: github:inline_comment:5000000003
  exact_acceptable: true
  not_exact_reason: null
  followed_by_fix: false
- title: Cache key ignores the tenant
  body: 'Cache key ignores the tenant


    Two tenants with one order number share an entry.'
  severity: null
  location:
    path: shop/cache.py
    start_line: 5
    end_line: 5
  source_id: github:inline_comment:5000000007
  exact_acceptable: true
  not_exact_reason: null
  followed_by_fix: true
- title: The cache never evicts an order
  body: '**The cache never evicts an order**


    Memory grows with every order.'
  severity: null
  location:
    path: shop/cache.py
    start_line: 1
    end_line: 1
  source_id: github:inline_comment:5000000009
  exact_acceptable: true
  not_exact_reason: null
  followed_by_fix: false
- title: Prefer single quotes in this module
  body: Prefer single quotes in this module.
  severity: null
  location:
    path: shop/cache.py
    start_line: 4
    end_line: 4
  source_id: github:inline_comment:5000000011
  exact_acceptable: true
  not_exact_reason: null
  followed_by_fix: false
