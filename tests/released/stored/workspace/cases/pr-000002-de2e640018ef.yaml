schema_version: 2
case_id: pr-000002-de2e640018ef
pull_request:
  number: 2
  title: Simplify total
  body: ''
  html_url: https://github.example.com/acme/shop/pull/2
  base:
    sha: c65d8fcab16b39484a1ff3685b319c01ae93bfb9
    ref: main
  head:
    sha: de2e640018ef066f3aedbe02c8f3f4edfa40ffe1
    ref: change-2
  author:
    login: dev
    type: User
  url: https://github.example.com/api/v3/repos/acme/shop/pulls/2
  state: closed
  created_at: '2026-01-05T09:21:00Z'
  updated_at: '2026-01-05T09:25:00Z'
  merged_at: '2026-01-05T09:25:00Z'
  closed_at: '2026-01-05T09:25:00Z'
  title_sha256: ab94a59434103af72ded0e4049b19e58ab1403f6f6be0f67a921def07c7ae5ab
  body_sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
snapshot:
  status: ready
  policy: final_pr_head
  requested_head: final
  requested_base_sha: c65d8fcab16b39484a1ff3685b319c01ae93bfb9
  original_base_sha: c65d8fcab16b39484a1ff3685b319c01ae93bfb9
  original_head_sha: de2e640018ef066f3aedbe02c8f3f4edfa40ffe1
  base_resolution: merge_base_v1
  base_tree_sha: 84c364035a535ecbf356296449b4e490d3730feb
  head_tree_sha: 3b92bdbe6f3b3d8490883c1b32e4f4efee9f3e20
  diff_sha256: c0bd0facbbf55a00262377c43f2e548252338f39646b5d1da143121723f422ab
  bundle_file: snapshots/pr-000002-de2e640018ef.bundle
  bundle_sha256: ed8177a80f9786ec300e9c042b0d7c509eeaa159fd024fdf1281bf29f17299be
  changed_files:
  - shop/total.py
  lines_changed: 2
  error: null
source:
  import_file: imports/pr-000002.json
  import_sha256: 8d1482b94cb23c6e226635ad7f73358b67fdac37c13b01bffdd7336b1484cd55
curation:
  state: ready
  snapshot_attested: true
  clean_attested: true
  gold_status: clean
  gold_mode: clean
  findings: []
  exclusions: []
  case_exclusion: null
  seen_findings: []
candidates: []
