# `group` names a few findings with their repositories, and `setbacks` gives each reason once.
macros: |
  {% macro ids(listed, most=12) %}{{ listed[:most] | map(attribute="id") | join(", ") }}{{ " and %d more" | format(listed[most:] | length) if listed[most:] else "" }}{% endmacro %}

  {% macro group(listed, most=4) %}{% for f in listed[:most] %}{{ f.id }} ({{ f.repo | code }}){{ "" if loop.last else ", " }}{% endfor %}{{ " and %d more" | format(listed[most:] | length) if listed[most:] else "" }}{% endmacro %}

  {% macro counted(summary) %}{% for name, number in summary.counts.items() %}{{ number }} {{ name }}{{ "" if loop.last else ", " }}{% endfor %}{% endmacro %}

  {% macro setbacks(title, groups) %}
  {% if groups %}
  **{{ title }}**

  {% for listed in groups[:5] %}
  - {{ group(listed) }}: {{ listed[0].reason | truncate(400) }}
  {% endfor %}
  {% if groups[5:] %}
  - {{ ids(groups[5:] | sum(start=[]), 30) }}, for other reasons. {{ words("migrator", "status", groups[5][0].id) }} gives each.
  {% endif %}

  {% for _, alike in groups | sum(start=[]) | groupby("resume") %}
  {% if alike[1:] %}For {{ alike[0].id }}, and likewise for {{ ids(alike[1:], 6) }}: {% endif %}{{ parts.way_out(alike[0]) }}

  {% endfor %}
  {% endif %}
  {% endmacro %}

  {% macro again(listed) %}
  {% if listed %}
  {{ ids(listed) }} {{ "are" if listed[1:] else "is" }} looked at again, since no approval knew that.
  {% endif %}
  {% endmacro %}

  {% macro overview(running, proposals) %}
  {% for summary in running[:10] %}
  - **{{ summary.campaign.title }}**: {{ counted(summary) }}.
  {% endfor %}
  {% for each in proposals[:3] %}
  - {{ each.findings }} findings in {{ each.repos }} repositories are about {{ each.family }}. {{ words("scout", "start all", each.family) }} takes them on together.
  {% endfor %}
  {% endmacro %}
nothing-to-start: |
  {% if link %}
  Those are under way already, in {{ link }}.
  {% elif in_ssh %}
  The {{ in_ssh[0] }} findings that are left to start{% if repos %} in {{ repos[0] | code }}{% endif %} stand in OpenSSH's settings, so their family is SSH.
  {% else %}
  No finding{% if word %} of a family called {{ word | code }}{% endif %} is left to start{% if repos %} in {{ repos[0] | code }}{% endif %}.
  {% endif %}
  {% if groups %}
  These families have some: {% for family, listed in groups.items() %}{{ family }} ({{ listed | length }}){{ "." if loop.last else "," }} {% endfor %}Write {{ words("scout", "start all", "SSH" if in_ssh else groups | first, "in " ~ repos[0] if repos else "") }}, for example.
  {% endif %}
none-free: |
  No campaign for {{ family }} was started. {% if chosen.same_file %}Other fixes are changing the files of {{ campaigns.ids(chosen.same_file) }}. Write {{ words("scout", "start all", family) }} again once those are settled.{% else %}Its findings have all been started meanwhile.{% endif %}
started: |
  **{{ campaign.title }}** has its room: {{ link }}. It takes {{ chosen.taken | length | count("finding") }}.
  {%- if direct %} The room shows every service's change, so it is the lead's. {{ direct | count("engineer") }} will hear from the migrator directly, each about their own services.{% endif %}


  {% if chosen.same_file %}
  - Left out, since another fix is changing the same file: {{ campaigns.ids(chosen.same_file) }}.
  {% endif %}
  {% if chosen.too_many %}
  - Left out, since a campaign takes no more: {{ chosen.too_many | length | count("less urgent finding") }}.
  {% endif %}
  {% if chosen.same_file or chosen.too_many %}
  - {{ words("scout", "start all", campaign.family) }} takes up the rest later.
  {% endif %}
  {% if unreached %}
  - I could not reach {{ parts.names(unreached) }}, who may not be in this team.
  {% endif %}
  {% if ungated %}
  - Nothing can be approved yet in {{ parts.names(ungated) }}. Run `shiproom gate install` for each.
  {% endif %}
progress: |
  **{{ summary.campaign.title }}**: {% if reading %}reading the code of {{ reading | count("more finding") }}{% else %}{{ campaigns.counted(summary) }}{% endif %}.
  {% if put_off %}

  {{ put_off | length | count("job") }} must wait, and will be tried again. {{ put_off[0].finding }}: {{ put_off[0].note | truncate(300) }}
  {% endif %}
questions: |
  **{{ campaign.title }}.** {% if is_shared %}The plan for {{ listed | length | count("finding") }}{% else %}The plan for your part of it{% endif %}:

  {% for text, planned in plans[:6] %}
  - {{ campaigns.group(planned, 4 if is_shared else 15) }}: {{ text | truncate(400) }}
  {% endfor %}
  {% if plans[6:] %}
  - {{ plans[6:] | map("last") | sum(start=[]) | length }} more. The board has each plan.
  {% endif %}

  {% set who = (lead if is_shared and (campaign.direct_rooms or not listed[0].engineer) else listed[0].engineer) | ping %}
  {% if questions %}
  {{ who }} the code cannot tell me:

  {% for question in questions %}
  **{{ question.number }}.** {{ question.text }}{% if question.findings | length < listed | length %} (only for {{ campaigns.ids(question.findings, 6) }}){% endif %}

  {% for told in question.answers[:4] %}
  Answered by {{ told.author }}, as {{ told.id }}: “{{ told.text | truncate(160) }}”
  {% endfor %}

  {% endfor %}
  {% if is_shared %}
  Answer once for all, by number, as in `{{ questions[0].number }}. Yes`, in this thread or with {{ words("migrator", "TEXT") }}.
  {%- else %}
  The lead may answer for everyone. Your own answer in this thread, as in `{{ questions[0].number }}. No`, outranks that for your services.
  {%- endif %}
  {%- if listed[1:] %} For one service, put its name first: {{ (listed[0].repo ~ ": " ~ questions[0].number ~ ". No") | code }}.{% endif %}
  {%- else %}
  {{ who }} I have no questions. Tell me anything that I should know.
  {%- endif %} Then {{ words("migrator", "go") }} {{ "has all the fixes" if is_shared else "in this thread has yours" }} written.

  {{ campaigns.setbacks("Declined", declined) }}
noted: |
  {% for item in noted[:20] %}
  {% if item.stored %}
  - **C{{ item.number }}**{% if item.statement.question %}, to question {{ campaign.questions.index(item.statement.question) + 1 }}{% endif %}, for {{ campaigns.group(item.stored) if item.stored | length <= 4 else item.stored | length | count("finding") }}: “{{ item.statement.text | truncate(300) }}”
  {% endif %}
  {% if not item.is_raised %}
  - Question {{ campaign.questions.index(item.statement.question) + 1 }} was not asked for those findings, so I stored no answer to it.
  {% endif %}
  {% if item.same %}
  - {{ campaigns.group(item.same) }} had that answer to question {{ campaign.questions.index(item.statement.question) + 1 }} already.
  {% endif %}
  {% if item.kept %}
  - {{ campaigns.group(item.kept) }} {{ "keep their own answers" if item.kept[1:] else "keeps its own answer" }} to question {{ campaign.questions.index(item.statement.question) + 1 }}. To change that, put the name first.
  {% endif %}
  {% endfor %}
  {% if noted[20:] %}
  - and {{ noted[20:] | length }} more
  {% endif %}

  {{ campaigns.again(again) }}
  {% set go = words("migrator", "go", scope.findings[0].id if scope.is_named or scope.is_one_of_several and not scope.findings[1:] else "") %}
  {% set where = " under the questions of " ~ campaign.title if scope.is_one_of_several and scope.findings[1:] else "" %}
  {% if scope.findings | selectattr("state", "eq", "asking") | list %}
  When all is said, write {{ go }}{{ where }}.{% if where %} Elsewhere, name one finding, as in {{ words("migrator", "go", scope.findings[0].id) }}.{% endif %}

  {% elif declined %}
  {{ go }}{{ where }} tries what was declined again.
  {% endif %}
replaced: |
  {{ name }} no longer applies to {{ campaigns.ids(reached) }}.{% if number %} **C{{ number }}** takes its place.{% endif %}


  {{ campaigns.again(again) }}
no-constraint: "{{ name }} is no constraint of this campaign that is in force for your findings. {{ words('scout', 'start F1') }} opens one finding's own room."
nothing-said: That names a service, but says nothing about it. I stored nothing.
not-asked-yet: I have asked nothing yet, so I stored nothing. The questions come once I have read the code.
own-line: I cannot tell where the part for {{ name | code }} begins, so I stored nothing. Give it a line of its own, which begins with {{ (name ~ ":") | code }}.
exception: "That answer makes an exception, and I cannot tell for whom, so I stored nothing. Give the exception a line of its own, as in {{ (example ~ ': 1. No') | code }}. If it is for all as it stands, begin with `all:`."
not-here: |
  Which finding is that for? I did nothing. Name exactly one, or write it in the finding's room.
  {% if links %}
  For a whole campaign, write it in {% for link in links[:10] %}{{ link }}{{ "" if loop.last else " or " }}{% endfor %}. An engineer who is not in that room writes to me directly.
  {% endif %}
not-reached: "I stored nothing: {{ parts.names(names) }} {{ 'are' if names[1:] else 'is' }} not among {{ 'your' if scope.is_own else 'the' }} unsettled findings here, which are {{ campaigns.group(scope.findings, 10) }}. If it is for all of those, begin with `all:`."
for-whom: That names {{ name | code }}, so I cannot tell whom it is for, and I stored nothing. Begin a line with {{ (name ~ ":") | code }} for that one alone, or with `all:` for all of them.
which: |
  Which campaign is that for? Reply under its questions, or name the finding. I did nothing.

  {% for scope in scopes[:10] %}
  - {{ scope.campaign.title }}, with {{ campaigns.group(scope.findings) }}
  {% endfor %}
all-settled: "Nothing is left to do there, so I changed nothing. {{ summary.campaign.title }}: {{ campaigns.counted(summary) }}."
none-applies: |
  {% if verb == "go" and scope.findings | selectattr("state", "eq", "asking") | list %}
  I am still reading the code. Write that once the questions are here.
  {% else %}
  {{ verb | code }} applies to none of these findings now, so nothing was done. {{ words("migrator", "status", scope.findings[0].id) }} says what one of them waits for.
  {% endif %}
carried-out: |
  {% if verb == "cancel" %}
  Stopped {{ campaigns.ids(done) }}. {{ words("migrator", "retry") }} runs them again.
  {% else %}
  {{ "Trying again:" if done[0].state != "asking" else "Writing the fixes for" if done[1:] else "Writing the fix for" }} {{ campaigns.ids(done) }}. One card will say how {{ "they" if done[1:] else "it" }} went.
  {% endif %}
# One a line. The campaign's card gathers the findings that share one.
remarks: |
  {% for told in constraints %}
  {{ told.id }} ({{ told.author }}): {% if told.question %}“{{ told.question | truncate(70) }}” {% endif %}{{ told.text | truncate(120) }}{{ "" if told.number in verdict.coverage else " (untested)" }}
  {% endfor %}
  {% for question in unanswered %}
  **Unanswered:** {{ question | truncate(120) }}
  {% endfor %}
  {% if is_untested %}
  **No test ran.**
  {% endif %}
  {% if verdict.checks | selectattr("name", "eq", "ci") | list %}
  The forge's CI stood in for our own test run.
  {% endif %}
  {% if waivers %}
  **A check was waived.**
  {% endif %}
  {% if dependencies %}
  **Dependencies change.**
  {% endif %}
  {% if proposal.denials or verdict.denials %}
  **A model was denied something.**
  {% endif %}
  {% if advice %}
  An advisor has commented.
  {% endif %}
  Written by {{ "a person" if proposal.written_by == "person" else "a model" if proposal.model else "a recipe" }}, and reviewed {{ "with the fixed checks alone" if not verdict.model else "by the same model" if verdict.model == proposal.model else "by a model" }}.
has-risk: "**Its risk was accepted.**"
card: |
  {% set approved = summary.by_standing["approved"] %}
  **{{ summary.campaign.title }}**: {{ campaigns.counted(summary) }}.

  {% if disputed %}
  Git and the database disagree on {{ campaigns.ids(disputed) }}, and this card follows Git. {{ words("scout", "why", disputed[0].id) }} says what to do.

  {% endif %}
  {% for fixes in shown %}
  **{{ campaigns.group(fixes | map(attribute="finding") | list) }}** {{ "change the same lines in the same way. The first" if fixes[1:] else "changes this" }}:

  {{ fixes[0].candidate.diff | fence("diff") }}

  {% endfor %}
  {% if unshown %}
  **Not shown above:** the {{ "changes" if unshown[1:] else "change" }} of {{ campaigns.ids(unshown, 40) }}.

  {% endif %}
  {% for remark, listed in remarks[:12] %}
  - {{ "All" if listed[1:] and listed | length == approved | length else campaigns.ids(listed, 6) }}: {{ remark }}
  {% endfor %}
  {% if remarks[12:] %}
  - **{{ remarks[12:] | length }} more** such remarks are in the file.
  {% endif %}
  {% if approved %}

  Each passed its own checks and review. The attached file has every card in full, and {{ words("scout", "start", approved[0].id) }} opens one's own room.
  {% endif %}

  {{ campaigns.setbacks("Declined", declined) }}
  {% if summary.by_standing["declined"][1:] %}

  One order can settle several: {{ words("shipper", "accept risk", summary.by_standing["declined"][:100] | map(attribute="id") | join(", ") ~ ": REASON") }}
  {% endif %}

  {{ campaigns.setbacks("Stuck", stuck) }}
  {% if summary.by_standing["waiting for answers"] %}

  Still waiting for answers and {{ words("migrator", "go") }}: {{ campaigns.ids(summary.by_standing["waiting for answers"]) }}.
  {% endif %}
setback: |
  **{{ finding.id }} has no approved fix.** {{ finding.title }} ({{ finding.repo | code }})

  {{ finding.reason | truncate(1500) }}

  {{ parts.way_out(finding) }}
notice: "**{{ campaign.title }}** has {{ count | count('new approval') }}; its card is in {{ link }}."
order: |
  {% if named %}
  {% if ping %}{{ lead | ping }} to ship {{ "them" if named[1:] else "it" }}, write {% endif %}{{ words("shipper", "ship", named | join(", ")) }}{{ "" if ping else " works here too." }}
  {% endif %}
yours: |
  **{{ summary.campaign.title }}.** Your part: {{ campaigns.counted(summary) }}.

  {% if news.approved %}
  Approved, and with the lead: {{ campaigns.group(news.approved, 15) }}. {{ words("scout", "start", news.approved[0].id) }} in intake opens a room with the change and its card.
  {% endif %}
  {% for name, title in {"shipped": "Shipped", "accepted": "Accepted as a risk", "dismissed": "Dismissed", "open again": "Open again"}.items() if news[name] %}
  - {{ title }}: {{ campaigns.group(news[name], 15) }}.
  {% endfor %}

  {{ campaigns.setbacks("Declined", declined) }}

  {{ campaigns.setbacks("Stuck", stuck) }}
ended: "**{{ summary.campaign.title }}** has ended: {{ campaigns.counted(summary) or 'its findings were all started otherwise' }}."
card-not-shown: "No card in this room has shown {{ finding.id }} yet. {{ words('scout', 'status') }} in {{ link }} posts the campaign's card now."
room-refuses: |
  {{ lead | ping }} **{{ "an engineer's direct chat" if is_direct else "the room" }} for {{ campaign.title }} does not take our posts.** {{ reason }}

  {{ "You can answer for their services in the campaign's room" if is_direct else "If it is archived or has lost an agent, put that back" }}. Meanwhile {{ words("scout", "start", campaign.members[0]) }} gives a finding a room of its own.
reminder: "{{ campaigns.group(waiting) }} in {{ campaign.title }} {{ 'have' if waiting[1:] else 'has' }} waited a day. When all is said, write {{ words('migrator', 'go') }} in this thread. I will not remind you again."
