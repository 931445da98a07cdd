// Start, Stop and the sound check: the connection, and what the panel shows of it.
const SEND_LIMIT_BYTES = 200_000; // about a second
const CLOGGED_MS = 10_000;
const PREPARE_AFTER_MS = 300;
const PREPARE_EVERY_MS = 240_000; // sooner than the server lets an idle voice go
let preparing;

const connect = () => new WebSocket(location.origin.replace("http", "ws") + props.route);
const levels = () => ({ mute: isSilent(), input_gain_db: memory.gains.input, output_gain_db: memory.gains.output });

function opening(type) {
  const settings = { ...choice.settings, ...levels() };
  if (type !== "check") return { type, sample_rate: RATE, voice: choice.voice, device: choice.device, settings };
  const outputs = devices.filter(({ kind }) => kind === KINDS.output).map(({ label }) => label);
  return { type, sample_rate: RATE, outputs, output: find("output")?.label ?? "", settings: levels() };
}

function say(text, tone = "hint") {
  Object.assign(part("status"), { textContent: text, className: `rvc-${tone}` });
}

function showState() {
  part("mute").ariaPressed = isMuted;
  Object.assign(part("talk"), { hidden: !memory.pushToTalk, ariaPressed: isTalking });
  part("start").textContent = live ? words.stop : words.start;
  part("check").disabled = Boolean(live);
  part("first-time").hidden = memory.isChecked || Boolean(live);
  const isConverting = Boolean(live?.isReady && !live.isCheck);
  part("running").hidden = part("record").hidden = !isConverting;
  if (!live) return;
  const [missing] = live.ports.missing;
  if (missing) say(named(words.missing, missing), "error");
  else if (!isConverting) say(live.step, live.isCheck ? "success" : "hint");
  else if (isMuted) say(words.muted, "error");
  else say(memory.pushToTalk ? words.holding : words.running, "success");
}

// The server mutes too, but what it has already sent is stopped here.
function applyLevels() {
  const { output, monitor } = live?.ports.open ?? {};
  const gain = live?.isCheck || !isSilent() ? 1 : 0;
  for (const [port, level] of [[output, gain], [monitor, gain * 10 ** (memory.gains.monitor / 20)]]) {
    if (!port) continue;
    fade(port.volume, level);
    if (!level) port.volume.gain.setValueAtTime(0, port.context.currentTime + 5 * FADE_SECONDS);
  }
  send({ type: "change", settings: levels() });
  showState();
}

// A page that stalls sends its packets all at once afterwards, so only a lasting jam ends a session.
function sendAudio(session, samples) {
  const { socket } = session;
  const isOpen = session.isReady && socket.readyState === WebSocket.OPEN;
  if (isOpen && socket.bufferedAmount < SEND_LIMIT_BYTES / 2) session.cloggedAt = null;
  if (isOpen && socket.bufferedAmount <= SEND_LIMIT_BYTES) {
    session.sent += samples.length;
    return socket.send(samples);
  }
  session.offset += samples.length;
  if (isOpen && performance.now() - (session.cloggedAt ??= performance.now()) > CLOGGED_MS) stop(words.slow);
}

function hearWorklet(session, data) {
  const { input, output } = session.ports.open;
  if (data.audio) sendAudio(session, data.audio);
  if (data.dropouts) part("dropouts").textContent = ++session.dropouts;
  if (data.delay) {
    const { baseLatency, outputLatency = 0 } = output.context;
    session.delay = data.delay + (input?.track.getSettings().latency ?? 0) + baseLatency + outputLatency;
    part("delay").textContent = `${Math.round(1000 * session.delay)} ms`;
  }
}

function followPorts(session) {
  const { output, monitor } = session.ports.open;
  if (monitor) monitor.node.port.onmessage ??= () => {}; // Unread messages would pile up.
  if (output && !output.node.port.onmessage) {
    // The server counts what has reached it, and each worklet what it has heard itself.
    session.offset = -session.sent;
    output.node.port.onmessage = ({ data }) => output === session.ports.open.output && hearWorklet(session, data);
  }
  applyLevels();
}

function showFindings({ findings, settings }) {
  stop();
  setControls(settings);
  memory.isChecked = true;
  remember();
  showState();
  const tones = { ok: "rvc-success", note: "rvc-notice", problem: "rvc-error" };
  part("findings").replaceChildren(...findings.map((it) => make("p", { className: tones[it.status] }, it.text)));
}

function receive(session, data) {
  if (typeof data !== "string") {
    new Float64Array(data, 0, 1)[0] += session.offset;
    session.ports.open.monitor?.node.port.postMessage(data);
    return session.ports.open.output?.node.port.postMessage(data, [data]);
  }
  const message = JSON.parse(data);
  if (message.type === "recorded") {
    Object.assign(part("saved"), { href: `gradio_api/file=${encodeURIComponent(message.path)}`, hidden: false });
    session.onSaved?.();
  } else if (session !== live) return;
  else if (message.type === "ready") (session.isReady = true), showState();
  else if (message.type === "progress") (session.step = `${message.text}…`), showState();
  else if (message.type === "error") stop(message.text);
  else if (message.type === "notice") notify(message.text);
  else if (message.type === "checked") showFindings(message);
  else if (message.type === "refused") setControls({ voice: (session.kept = message.playing) });
  else if (message.type === "meters") {
    part("input-level").value = message.input_db;
    part("output-level").value = message.output_db;
    part("load").textContent = `${Math.round(100 * message.load)}% · ${message.block_ms} ms`;
  }
}

async function start(type) {
  if (!navigator.mediaDevices) return say(words.insecure, "error");
  const isCheck = type === "check";
  const session = (live = { isCheck, step: words.starting, sent: 0, offset: 0, dropouts: 0 });
  session.ports = new Ports(isCheck ? devicesForCheck : chosenDevices, () => followPorts(session));
  part("dropouts").textContent = 0;
  part("findings").replaceChildren();
  showState();
  await askForDevices();
  await session.ports.update();
  if (session !== live) return;
  const socket = (session.socket = connect());
  socket.binaryType = "arraybuffer";
  socket.onopen = () => send(opening(type));
  socket.onmessage = ({ data }) => receive(session, data);
  socket.onclose = () => session === live && stop(words.lost);
}

function record(on) {
  send({ type: "record", on });
  live.isRecording = on;
  part("record").textContent = on ? words.stopRecording : words.record;
}

function stop(problem) {
  if (!live) return;
  const session = live;
  // A recording is saved first, so that its link still arrives.
  session.onSaved = () => session.socket?.close();
  setTimeout(session.onSaved, session.isRecording ? 10_000 : 0);
  if (session.isRecording) record(false);
  live = null;
  session.ports.close();
  part("input-level").value = part("output-level").value = -60;
  part("delay").textContent = part("load").textContent = "–";
  notify("");
  showState();
  say(problem ?? words.stopped, problem ? "error" : "hint");
  prepare();
}

function failed(error) {
  stop(`${words.noDevice} (${error.message || error.name})`);
}

// While the tab is in view, the server keeps the chosen voice loaded.
function prepare() {
  clearTimeout(preparing);
  preparing = setTimeout(() => {
    if (live || !choice.voice || !isShown()) return;
    const socket = connect();
    socket.onopen = () => socket.send(JSON.stringify(opening("prepare")));
  }, PREPARE_AFTER_MS);
}

// The Gradio controls report here.
function choose() {
  const old = choice;
  choice = window.rvcLiveChoice ?? {};
  const voice = choice.voice === old.voice ? undefined : choice.voice;
  const changed = Object.entries(choice.settings ?? {}).filter(([name, value]) => !isSame(value, old.settings?.[name]));
  // Going back to the voice that still plays must not hide why the other was refused.
  if (voice && voice !== live?.kept) notify("");
  if (voice || choice.device !== old.device) prepare();
  send({ type: "change", voice, settings: Object.fromEntries(changed) });
  showFavourites();
}

part("start").onclick = () => (live ? stop() : start("start").catch(failed));
part("check").onclick = () => start("check").catch(failed);
part("record").onclick = () => record(!live.isRecording);
window.addEventListener("rvc-live-choice", choose);
document.addEventListener("visibilitychange", prepare);
new ResizeObserver(prepare).observe(part("start")); // It has no size while another tab is open.
setInterval(prepare, PREPARE_EVERY_MS);
choose();
showState();
