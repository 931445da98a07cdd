// What the panel's scripts share. Gradio runs them as one, with `element`, `props` and `trigger` in scope.
const part = (name) => element.querySelector(`[data-part="${name}"]`);
const words = JSON.parse(part("panel").dataset.words);
const named = (text, name) => text.replace("{name}", () => name);
const isShown = () => element.offsetParent !== null && !document.hidden;
let live = null; // the running connection
let choice = {}; // what Gradio's controls hold

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function notify(text) {
  Object.assign(part("notice"), { textContent: text, hidden: !text });
}

function send(message) {
  if (live?.socket?.readyState === WebSocket.OPEN) live.socket.send(JSON.stringify(message));
}

// Gives Gradio's controls these values, by their names.
function setControls(values) {
  window.rvcLiveValues = values;
  trigger("submit");
}

const STORAGE_KEY = "rvc-studio-live";
const memory = { format_version: 1, devices: {}, gains: {}, favourites: [], pushToTalk: false, isChecked: false };
try {
  const stored = JSON.parse(localStorage.getItem(STORAGE_KEY));
  for (const name in stored.format_version === memory.format_version ? memory : {}) {
    if (stored[name]?.constructor === memory[name].constructor) memory[name] = stored[name];
  }
} catch {} // Nothing is stored yet, or it is damaged.

function remember() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(memory));
  } catch {} // The browser allows no storage.
}
