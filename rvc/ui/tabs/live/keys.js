// Mute, push-to-talk and favourite voices, each with its button and its key.
const MOST_FAVOURITES = 9;
let isMuted = false;
let isTalking = false;
let releasing;

const isSilent = () => isMuted || (memory.pushToTalk && !isTalking);

function toggleMute() {
  isMuted = !isMuted;
  applyLevels();
}

// The last word is still on its way when the key comes up.
function talk(isHeld) {
  const set = () => isTalking !== isHeld && ((isTalking = isHeld), applyLevels());
  clearTimeout(releasing);
  if (isHeld) set();
  else releasing = setTimeout(set, 1000 * Math.min(live?.delay ?? 0, 1));
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function showFavourites() {
  const chips = memory.favourites.map((favourite, at) => {
    const use = make("button", { onclick: () => setControls(favourite) }, make("kbd", {}, at + 1), favourite.voice);
    use.ariaPressed = isSame(favourite, choice.favourite);
    const remove = make("button", { ariaLabel: `${words.remove}: ${favourite.voice}` }, "×");
    remove.onclick = () => (memory.favourites.splice(at, 1), remember(), showFavourites());
    return make("span", {}, use, remove);
  });
  part("favourites").replaceChildren(...chips, part("favour"));
  part("favour").disabled = !choice.voice || memory.favourites.some((each) => isSame(each, choice.favourite));
}

function addFavourite() {
  if (memory.favourites.length >= MOST_FAVOURITES) return notify(words.tooMany);
  memory.favourites.push(choice.favourite);
  remember();
  showFavourites();
}

// Without Latin letters, and for the digits of a French keyboard, the key's place counts.
const keyOf = ({ key, code }) => (/^[a-z]$/i.test(key) ? key : (code ?? "").replace(/^(Key|Digit|Numpad)/, "")).toLowerCase();

window.addEventListener("keydown", (event) => {
  const key = keyOf(event);
  const favourite = memory.favourites[key - 1];
  const act = { m: toggleMute, t: () => talk(true) }[key] ?? (favourite && (() => setControls(favourite)));
  // A box for a number takes digits, but must not swallow mute.
  const field = `textarea, input:not([type=range], [type=checkbox], [readonly]${favourite ? "" : ", [type=number]"})`;
  const isTyping = event.target.matches?.(field) || event.ctrlKey || event.metaKey || event.altKey;
  if (!act || isTyping || !(live || isShown())) return;
  event.preventDefault(); // A list of devices would jump to that letter.
  if (!event.repeat) act();
});
window.addEventListener("keyup", (event) => keyOf(event) === "t" && talk(false));
window.addEventListener("blur", () => talk(false)); // The key would come up unseen.

memory.favourites = memory.favourites.filter((each) => typeof each?.voice === "string");
part("favour").onclick = addFavourite;
part("mute").onclick = toggleMute;
part("talk").onpointerdown = () => talk(true);
part("talk").onpointerup = part("talk").onpointerleave = () => talk(false);
part("push-to-talk").checked = memory.pushToTalk;
part("push-to-talk").onchange = ({ target }) => ((memory.pushToTalk = target.checked), remember(), applyLevels());
