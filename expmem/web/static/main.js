import { keepPulse, live, signIn, takePulse } from "./api.js";
import { Frame, SignedOut } from "./parts/frame.js";
import { route } from "./route.js";
import { html, render } from "./ui.js";
import { AddView } from "./views/add.js";
import { ConversationView } from "./views/conversation.js";
import { HealthView } from "./views/health.js";
import { LibrariesView } from "./views/libraries.js";
import { RecallView } from "./views/recall.js";
import { RecordView } from "./views/record.js";
import { ReflectionView } from "./views/reflection.js";
import { ReviewView } from "./views/review.js";
import { SearchView } from "./views/search.js";
import { StartView } from "./views/start.js";

// Each view, and the tab that it lies under.
const VIEWS = new Map([
  ["", [StartView, ""]],
  ["memory", [SearchView, "memory"]],
  ["record", [RecordView, "memory"]],
  ["add", [AddView, "memory"]],
  ["recall", [RecallView, "recall"]],
  ["conversation", [ConversationView, "recall"]],
  ["reflection", [ReflectionView, "reflection"]],
  ["review", [ReviewView, "review"]],
  ["libraries", [LibrariesView, "libraries"]],
  ["health", [HealthView, "health"]],
]);

function draw() {
  const { view, params } = route();
  const [View, tab] = VIEWS.get(view) ?? VIEWS.get("");
  const name = [view, params.id, params.session].join();
  const page =
    live.connection === "signed-out" && !live.stamps
      ? html`<${SignedOut} />`
      : html`<${Frame} tab=${tab} name=${name} View=${View} params=${params} redraw=${draw} />`;
  render(page, document.getElementById("app"));
}

await signIn();
live.onChange = draw;
addEventListener("hashchange", async () => {
  if (route().params.ticket) await signIn().then(takePulse); // a new link, pasted into this tab
  draw();
});
draw();
keepPulse();
