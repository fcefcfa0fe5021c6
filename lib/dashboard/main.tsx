import "./no-eval.js";
import { render } from "preact";
import { App } from "./app.js";
import { keepFocusNearby } from "./focus.js";
import { restoreScrollPositions } from "./history.js";
import { ignoreRepeatedPresses } from "./single-presses.js";

ignoreRepeatedPresses();
keepFocusNearby();
restoreScrollPositions();
render(<App />, document.body);
