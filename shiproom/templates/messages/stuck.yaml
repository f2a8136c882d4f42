report: |
  **{{ finding.id }} is stuck.** {{ finding.reason | truncate(1500) }}

  {{ finding.helper | ping }} can help. {{ parts.way_out(finding) }}
