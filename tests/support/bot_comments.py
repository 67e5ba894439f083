"""Model-written comments in the layouts that review bots use."""

SHA = "1a2b3c4d" * 5

NOTICES = [
    "<details>\n<summary>⚠️ Action not completed</summary>\n\nReview rate limited.\n\n</details>",
    "> [!WARNING]\n> ## Review limit reached\n>\n> Come back within the hour.",
    "<!-- greptile-status -->\nToo many files changed for review. (`212 files found`)",
    "**Bugbot free trial expires on May 1, 2026**\n See the dashboard.",
    "Some AI is running Incremental review",
    "You have reached your Codex usage limits.",
    "Qodo reviews are paused for this user.",
    "Sorry, we are unable to review this pull request",
    "**[Persistent review](https://example.test/1)** updated to latest commit https://example.test/c",
    "**Claude encountered an error** —— [View job](https://example.test/2)",
]

CODERABBIT_INLINE = """_🎯 Functional Correctness_ | _🟠 Major_ | _⚡ Quick win_

<details>
<summary>🧩 Analysis chain</summary>

**Not the title**
</details>

**Round the total once.**

Each line is rounded.

<details>
<summary>🤖 Prompt for AI Agents</summary>

```
Do it.
```
</details>

<!-- This is an auto-generated reply by CodeRabbit -->"""

CODERABBIT_REVIEW = """**Actionable comments posted: 1**

> [!CAUTION]
> Some comments are outside the diff.
>
> <details>
> <summary>⚠️ Outside diff range comments (1)</summary><blockquote>
>
> <details>
> <summary>cart.py (1)</summary><blockquote>
>
> `12-14`: _⚠️ Potential issue_ | _🔴 Critical_
>
> **The discount is taken twice.**
>
> ````html
> </details>
> `7-7`: **Quoted, and no finding.**
> ````
>
> </blockquote></details>
>
> </blockquote></details>

<details>
<summary>🧹 Nitpick comments (2)</summary><blockquote>

<details>
<summary>cart.py (2)</summary><blockquote>

`20-20`: **Name the limit.**

`limit`: a constant would explain it.

<details>
<summary>🧰 Tools</summary>

20-20: magic value

</details>

---

`22`: Sort the imports. They are mixed.

</blockquote></details>

</blockquote></details>

<details>
<summary>🔇 Additional comments (1)</summary><blockquote>

<details>
<summary>cart.py (1)</summary><blockquote>

`1-9`: **LGTM!**

</blockquote></details>

</blockquote></details>"""

CODERABBIT_NEWER_REVIEW = """> [!CAUTION]
> **⚠️ Outside diff range comments (1)**
>
> <details>
> <summary><em>🟠 Major</em> · Close the file. · <code>cart.py:8-9</code></summary><blockquote>
>
> `src/cart.py:8-9`
> _🩺 Stability & Availability_ | _🟠 Major_ | _⚡ Quick win_
>
> **Close the file.**
>
> </blockquote></details>"""

COPILOT_REVIEW = """Copilot reviewed 1 out of 1 changed files in this pull request and generated 1 comment.

<details>
<summary>Comments suppressed due to low confidence (2)</summary>

**cart.py:5**
* The mean of no items is undefined. Check first.
```
* not a bullet
```
**cart.py:9**
* The voucher stays valid.
</details>"""

GREPTILE_SUMMARY = f"""<h3>Greptile Summary</h3>

- **Key finding:** repeats an inline comment

<!-- greptile_failed_comments -->
<details><summary><h3>Comments Outside Diff (1)</h3></summary>

1. `src/cart.py`, line 8-9 ([link](https://example.test/blob#L8-L9))

   <a href="#"><img alt="P1" src="p1.svg"></a> **The lock is never released**

   1. It is taken here.
</details>

<sub>Reviews (3): Last reviewed commit: ["Mend"](https://example.test/acme/shop/commit/{SHA})</sub>"""

GREPTILE_ADDITIONAL = """<details>
<summary>Additional Comments (1)</summary>

**`src/cart.py`**
**logic:** The lock is never released.

<details><summary>Prompt To Fix With AI</summary>

`````markdown
Line: 8:9
```suggestion
release()
```
`````
</details>
</details>"""

QODO_INLINE = """<img src="a.svg" height="20" alt="Action required">

1\\. Total &amp; tax overflow <code>🐞 Bug</code> <code>✓ Correctness</code>

<pre>
<b><i>total</i></b> wraps around.
</pre>

<details>
<summary><strong>Agent Prompt</strong></summary>
Do it.
</details>"""

_QODO_ENTRY = """<details>
<summary>  {}.  {} <code>🐞 Bug</code> <code>⛯ Reliability</code></summary>

> <details open>
><summary>Description</summary>
><pre>
>It fails.
></pre>
></details>

> <details>
><summary>Code</summary>
><code>[cart.py[R8-9]](https://example.test/files)</code>
></details>

</details>
"""
QODO_REVIEW = f"""<h3>Code Review by Qodo</h3>

<code>🐞 Bugs (1)</code>  <code>📘 Rule violations (0)</code>

<img src="a.svg" alt="Action required">

{_QODO_ENTRY.format(1, "Total &amp; tax overflow")}
<img src="b.svg" alt="Remediation recommended">

{_QODO_ENTRY.format(2, "<s><b><i>save</i></b> is retried for ever</s> <code>✓ Resolved</code>")}
<!-- https://example.test/acme/shop/commit/{SHA} -->"""

PR_AGENT_GUIDE = f"""## PR Reviewer Guide 🔍

<table>
<tr><td>🔒&nbsp;<strong>No security concerns identified</strong></td></tr>
<tr><td>⚡&nbsp;<strong>Recommended focus areas for review</strong><br><br>

<details><summary><a href='https://example.test/files#diff-{"f" * 64}R8-R9'><strong>Overflow</strong></a>

The total wraps around.
</summary>

</details>

<strong>Missing Tests</strong><br>
Refunds have none.
</td></tr>
</table>"""

PR_AGENT_SUGGESTIONS = """## PR Code Suggestions ✨

<!-- 1a2b3c4 -->

<table><tbody><tr><td rowspan=2>Possible issue</td>
<td>

<details><summary>Close the file</summary>

___

**Use a <code>with</code> <br>block.**

[src/cart.py [8-9]](https://example.test/files)

<details><summary>Suggestion importance[1-10]: 7</summary>

Why: it leaks.
</details></details></td><td align=center>Medium

</td></tr><tr><td>

<details><summary>✅ <s>Check the sign</s></summary>

[src/tax.py [3]](https://example.test/files)

</details></td><td align=center>High

</td></tr></tbody></table>"""

SOURCERY_REVIEW = """Hey - I've found 1 security issue, 2 other issues, and left some high level feedback:

**Security issues**:
- Repeats an inline comment.

**General comments**:
- The retries never end.

<details>
<summary>Prompt for AI Agents</summary>

~~~markdown
- The retries never end.
~~~
</details>"""

CODEX_REVIEW = f"""### 💡 Codex Review

https://example.test/acme/shop/blob/{SHA}/src/cart.py#L8-L9
**<sub><sub>![P2 Badge](p2.svg)</sub></sub>  Close the file**

It leaks."""
