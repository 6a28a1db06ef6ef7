// The keys and values of en.js, in Chinese.
import conversations from "./zh/conversations.js";
import records from "./zh/records.js";
import upkeep from "./zh/upkeep.js";

export default { ...records, ...conversations, ...upkeep };
