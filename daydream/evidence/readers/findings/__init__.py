"""What a reviewer or a linter prints: findings JSON, SARIF, reviewdog's formats and GitLab Code Quality."""
