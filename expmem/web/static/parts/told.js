// One thing that a conversation was told: the text as it was sent, what called for it, and its memories today.
import { hrefWith } from "../route.js";
import { html } from "../ui.js";
import { dayAndTime, t } from "../words.js";
import { Items } from "./items.js";

const NOTICES = ["pressure", "recovery", "reflection", "correction"];
const MOST_OPEN = 5; // memories that are listed unasked

export function Told({ event: { type, kind, why, at, chars, text, prompt, items } }) {
  const title = type === "fetched" ? "why.fetched" : NOTICES.includes(kind) ? `notice.${kind}` : `why.${why}`;
  const missing = (key) => html`<p class="muted">${t(key)}</p>`;
  return html`
    <div class="card told">
      <div class="meta">
        <strong>${t(title)}</strong>
        <span>${dayAndTime(at)}${chars && ` · ${t("conversation.chars", { n: chars })}`}</span>
      </div>
      ${
        prompt
          ? html`<blockquote><a href=${hrefWith({ turn: prompt.id })}>${prompt.text}</a></blockquote>`
          : why === "prompt" && missing("told.noPrompt")
      }
      ${text ? html`<pre class="sent" tabindex="0">${text}</pre>` : missing("told.noText")}
      ${
        items.length > 0 &&
        html`<details open=${items.length <= MOST_OPEN}>
          <summary>${t("told.today", { n: items.length })}</summary>
          <${Items} items=${items} />
        </details>`
      }
    </div>
  `;
}
