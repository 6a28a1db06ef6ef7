// A list of conversations.
import { href } from "../route.js";
import { html } from "../ui.js";
import { dayAndTime, hostName, t } from "../words.js";

/** One with no `host` is no longer kept. */
export const Conversations = ({ conversations }) => html`
  <ul class="items">
    ${conversations.map(({ session, title, host, at }) =>
      host
        ? html`<li class="item">
            <div class="about">
              <a class="title plain" href=${href("conversation", { session })}>${title || session}</a>
              <div class="meta">${hostName(host)} · ${dayAndTime(at)}</div>
            </div>
          </li>`
        : html`<li class="item muted">${t("conversation.missing")}</li>`,
    )}
  </ul>
`;
