schema_version: 1
benchmark_id: 91794ea2-b82b-4396-b2a4-d9ebeac285f3
created_at: '2026-12-31T07:16:02.552620Z'
source:
  provider: github
  hostname: 127.0.0.1:43499
  repository: acme/shop
  repository_id: repository_5000000000
  visibility: private
privacy:
  classification: confidential
  reviewer_data: source_snapshot
  reviewer_allowed_hosts:
  - 127.0.0.1
  judge_data: finding_text_and_location_only
  judge_allowed_hosts:
  - 127.0.0.1
  archive: disabled
  uploads: disabled
pull_requests:
- number: 1
  import_state: fetched
  import_file: imports/pr-000001.json
  import_sha256: d57a97a4d2d03ec97dedf7f6bdf6f6a1da435521ca3fe3897360a3c06539ddf8
  error: null
  latest_error: null
  requested_heads:
  - 7bc4de78290a580413cfaa97dfe53b8e23c528cf
  case_ids:
  - pr-000001-7bc4de78290a
- number: 2
  import_state: fetched
  import_file: imports/pr-000002.json
  import_sha256: 8d1482b94cb23c6e226635ad7f73358b67fdac37c13b01bffdd7336b1484cd55
  error: null
  latest_error: null
  requested_heads:
  - final
  case_ids:
  - pr-000002-de2e640018ef
cases:
- case_id: pr-000001-7bc4de78290a
  pr_number: 1
  case_file: cases/pr-000001-7bc4de78290a.yaml
- case_id: pr-000002-de2e640018ef
  pr_number: 2
  case_file: cases/pr-000002-de2e640018ef.yaml
