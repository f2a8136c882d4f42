left: |
  {{ left | length | count("finding") }} still open. They change how data is stored or exchanged, so they need a model or a person:

  {% for finding in left %}
  - **{{ finding.id }}** {{ finding.title }}
  {% endfor %}
