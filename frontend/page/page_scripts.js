/** @file Entry point of the scripts that every page runs. It is evaluated once per document. */

import { delayDownloadClicks } from "./downloads.js";
import { coalesceHistoryEntries } from "./history.js";

export { connectComponent } from "./downloads.js";

coalesceHistoryEntries();
delayDownloadClicks();
