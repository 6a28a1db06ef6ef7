// `{name}` takes a value. In "one|many", `n` chooses.
import conversations from "./en/conversations.js";
import records from "./en/records.js";
import upkeep from "./en/upkeep.js";

export default { ...records, ...conversations, ...upkeep };
