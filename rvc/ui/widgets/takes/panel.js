// The list of takes and what can be done with one. Gradio runs this with `element` and `trigger` in scope.
const part = (name) => element.querySelector(`[data-part="${name}"]`);
const facts = JSON.parse(part("panel").dataset.facts);
const make = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const MUTED_DB = -30;
let takes = [];
let take = null;
let hearsOther = false;
let levels = {};

async function ask(path, options) {
  const answer = await fetch(facts.route + path, options).catch(() => Promise.reject(new Error(facts.lost)));
  if (!answer.ok) throw new Error((await answer.json()).error.message);
  return answer;
}

const complain = (error) => Object.assign(part("problem"), { textContent: error.message, hidden: false });
const acting = (act) => async (event) => {
  part("problem").hidden = true;
  try {
    await act(event);
  } catch (error) {
    complain(error);
  }
};

function clock(seconds, digits = 0) {
  const steps = Math.floor(seconds * 10 ** digits + 1e-6) / 10 ** digits;
  return `${Math.floor(steps / 60)}:${(steps % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0")}`;
}

const fetchPiece = async (url, number) => (await ask(`${url}?number=${number}`)).arrayBuffer();
const player = new Player(facts.piece, facts.rate, fetchPiece, showPosition, complain);
const waveform = new Waveform(part("waveform"), facts.notes, (time) => player.seek(time), select);

function showPosition() {
  cancelAnimationFrame(showPosition.frame);
  if (!take) return;
  part("play").textContent = player.run ? facts.pause : facts.play;
  part("clock").textContent = `${clock(player.position)} / ${clock(Math.round(take.seconds))}`;
  waveform.follow(player.position);
  const max = waveform.seconds - waveform.span;
  Object.assign(part("scroll"), { max, value: waveform.start, hidden: max <= 0 });
  if (player.run) showPosition.frame = requestAnimationFrame(showPosition);
}

// A is the take and B what it is compared with. Both play, and the louder is turned down to the other.
function sides() {
  const other = takes.find(({ id }) => id === part("other").value);
  const side = ({ id }, tracks, lufs) => ({ lufs, tracks: tracks.map((name) => [name, `/${id}/pieces/${name}`]) });
  return [side(take, take.tracks, take.lufs), other ? side(other, other.tracks, other.lufs) : side(take, ["original"], take.original_lufs)];
}

function setGains() {
  const both = sides();
  const heard = both.map(({ lufs }) => lufs).filter((lufs) => lufs > -70);
  const gains = new Map();
  both.forEach(({ lufs, tracks }, isOther) => {
    for (const [name, url] of tracks) {
      const fader = isOther ? 0 : (levels[name] ?? 0);
      const isOn = Boolean(isOther) === hearsOther && fader > MUTED_DB;
      gains.set(url, isOn * 10 ** ((Math.min(lufs, ...heard) - lufs + fader) / 20));
    }
  });
  player.setGains(gains);
  part("a").ariaPressed = !hearsOther;
  part("b").ariaPressed = hearsOther;
  part("mix").hidden = take.is_audition || !Object.values(levels).some(Boolean);
}

function loadTracks() {
  const wasPlaying = player.run;
  player.pause();
  setGains();
  player.load([...player.gains.keys()], take.seconds);
  if (wasPlaying) player.play();
}

function select(times) {
  waveform.selection = times && !take.is_audition && times[1] - times[0] >= 0.2 ? times : null;
  part("stretch").hidden = !waveform.selection;
  part("hint").hidden = take.is_audition || Boolean(waveform.selection);
  part("times").textContent = waveform.selection?.map((time) => clock(time, 1)).join("-") ?? "";
  waveform.draw();
}

function described({ voice, settings, is_audition }) {
  const worded = (value) => ({ true: "✓", false: "✗" })[value] ?? facts.choices[value] ?? facts.keys[value] ?? value;
  const shown = Object.entries(settings).filter(([name, value]) => name in facts.labels && value !== "singing");
  const pairs = shown.map(([name, value]) => `${facts.labels[name]}: ${[value].flat().map(worded).join(", ")}`);
  return [is_audition && facts.audition, voice, ...pairs].filter(Boolean).join(" · ");
}

async function edit({ id }, changes) {
  try {
    await ask(`/${id}`, { method: "PATCH", body: new URLSearchParams(changes) });
  } finally {
    await refresh(take.id);
  }
}

function showList() {
  const rows = takes.toSorted((a, b) => b.starred - a.starred).map((each) => {
    const star = make("button", { ariaLabel: facts.star, ariaPressed: each.starred }, each.starred ? "★" : "☆");
    const choose = make("button", {}, make("strong", {}, each.name), make("small", {}, described(each)));
    star.onclick = acting(() => edit(each, { starred: !each.starred }));
    choose.onclick = acting(() => refresh(each.id));
    return make("li", { ariaCurrent: each === take }, star, choose);
  });
  part("list").replaceChildren(...rows);
  const chosen = part("other").value;
  const others = takes.filter((each) => each !== take).map(({ name, id }) => new Option(name, id, false, id === chosen));
  part("other").replaceChildren(new Option(facts.original, ""), ...others);
}

function showStems() {
  const link = (name, label) =>
    make("a", { href: `${facts.route}/${take.id}/files/${name}`, download: "", ariaLabel: `${facts.download}: ${facts.stems[name]}` }, label);
  const faders = (take.tracks.length > 1 ? take.tracks : []).map((name) => {
    const shown = make("output", {}, "0 dB");
    const fader = make("input", { type: "range", min: MUTED_DB, max: 10, step: 0.5, value: 0, ariaLabel: facts.stems[name] });
    fader.oninput = () => {
      levels[name] = Number(fader.value);
      shown.textContent = `${levels[name] > MUTED_DB ? levels[name] : "−∞"} dB`;
      hearsOther = false;
      setGains();
    };
    return make("div", {}, make("span", {}, facts.stems[name]), fader, shown, link(name, "↓"));
  });
  part("faders").replaceChildren(...faders);
  const rest = Object.keys(take.files).filter((name) => name in facts.stems && !take.tracks.includes(name));
  part("stems").replaceChildren(...rest.map((name) => link(name, `↓ ${facts.stems[name]}`)));
}

async function refresh(wanted) {
  const asked = (refresh.asked = {});
  const listed = (await (await ask("")).json()).filter(({ kind }) => kind === facts.kind);
  const next = [wanted, take?.id].map((id) => listed.find((each) => each.id === id)).find(Boolean) ?? listed[0];
  const isNew = next && (next.id !== take?.id || next.created !== take.created);
  const outline = isNew && (await ask(`/${next.id}/files/outline`).then((answer) => answer.json(), (error) => void complain(error)));
  if (asked !== refresh.asked) return;
  [takes, take] = [listed, next];
  part("panel").hidden = !take;
  if (!take) return player.pause();
  part("name").value = take.name;
  part("download").href = `${facts.route}/${take.id}/files/result`;
  showList();
  if (!isNew) return;
  [levels, hearsOther] = [{}, false];
  if (outline) {
    const seconds = (text) => text.replace(",", ".").split(":").reduce((sum, each) => 60 * sum + Number(each), 0);
    const marks = (take.settings.stretches ?? []).map((text) => text.match(/[\d:.,]+/g).slice(0, 2).map(seconds));
    waveform.show(outline, take.seconds, marks);
    part("key").textContent = outline.key && facts.keys[`${facts.notes[outline.key.tonic]} ${outline.key.mode}`];
  }
  select(null);
  showStems();
  loadTracks();
}

// Python fills the controls. After `submit` it also starts the work.
const load = (stretch = "") => ({ take: take.id, levels, stretch });
const newStretch = (what) => trigger("submit", load(`${part("times").textContent} ${what}`));

function wording() {
  const semitones = Math.round(part("semitones").value);
  return [semitones && (semitones > 0 ? `+${semitones}` : semitones), part("voice").value].filter(Boolean).join(" ");
}

part("stretch").oninput = () => (part("redo").disabled = !wording());
part("waveform").addEventListener("pointerdown", acting(async () => {
  const chosen = part("voice").value;
  const voices = await (await ask("/../voices")).json();
  part("voice").replaceChildren(new Option(facts.same, ""), ...voices.map(({ name }) => new Option(name, name, false, name === chosen)));
  part("stretch").oninput();
}));
part("redo").onclick = () => newStretch(wording());
part("keep").onclick = () => newStretch("original");
part("mix").onclick = () => trigger("submit", load());
part("load").onclick = () => trigger("apply", load());
part("play").onclick = acting(() => (player.run ? player.pause() : player.play()));
part("in").onclick = () => (waveform.zoom(2), showPosition());
part("out").onclick = () => (waveform.zoom(0.5), showPosition());
part("scroll").oninput = () => waveform.scrollTo(Number(part("scroll").value));
part("a").onclick = () => ((hearsOther = false), setGains());
part("b").onclick = () => ((hearsOther = true), setGains());
part("other").onchange = () => ((hearsOther = true), loadTracks());
part("name").onchange = acting(() => edit(take, { name: part("name").value }));
part("remove").onclick = acting(async () => {
  if (confirm(`${facts.sure}\n${take.name}`)) await ask(`/${take.id}`, { method: "DELETE" }).then(() => refresh());
});
window.addEventListener("rvc-take", acting(({ detail }) => refresh(detail)));
acting(refresh)();
