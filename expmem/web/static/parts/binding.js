// Chooses the library of a workspace or a conversation.
import { html, useState } from "../ui.js";
import { t } from "../words.js";
import { Dialog, Select, useAction } from "./basics.js";

/** With no `session` it binds the workspace. `unbound` is the text of the choice that lifts the binding. */
export function Binding({ label, session, boundTo, unbound, names }) {
  const { run, outcome } = useAction();
  const [asking, setAsking] = useState(false);
  const bind = (to) => run("bind", { session, to: to || null });
  return html`
    <label class="binding">
      ${label}
      <${Select}
        label=${label}
        value=${boundTo ?? ""}
        options=${[["", unbound], ...names.map((name) => [name, name])]}
        onChange=${(to) => (to === "scratch" ? setAsking(true) : bind(to))}
      />
    </label>
    ${outcome}
    ${
      asking &&
      html`<${Dialog}
        title=${t("binding.scratchTitle")}
        confirm=${t("binding.scratchConfirm")}
        onConfirm=${() => bind("scratch")}
        onClose=${() => setAsking(false)}
      >
        <p>${t("binding.scratchText")}</p>
      <//>`
    }
  `;
}
