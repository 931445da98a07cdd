// The Live tab's own controls. Gradio runs this with `element`, `props` and `trigger` in scope.
const part = (name) => element.querySelector(`[data-part="${name}"]`);
const words = JSON.parse(part("panel").dataset.words);
const SEND_LIMIT_BYTES = 200_000; // about a second
const CLOGGED_MS = 10_000;
let choice = {};
let live = null;

function say(text, tone = "hint") {
  Object.assign(part("status"), { textContent: text, className: `rvc-${tone}` });
}

function send(message) {
  if (live?.socket?.readyState === WebSocket.OPEN) live.socket.send(JSON.stringify(message));
}

async function listDevices() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  for (const [name, kind] of [["input", "audioinput"], ["output", "audiooutput"]]) {
    const chosen = part(name).value;
    const named = devices.filter((device) => device.kind === kind && device.label);
    part(name).replaceChildren(
      new Option(words.usual, ""),
      ...named.map((device) => new Option(device.label, device.deviceId, false, device.deviceId === chosen)),
    );
  }
}

// The new microphone fades in while the old one fades out.
async function openMicrophone(session) {
  const id = part("input").value;
  const stream = await navigator.mediaDevices.getUserMedia({
    audio: { deviceId: id ? { exact: id } : undefined, echoCancellation: false, noiseSuppression: false, autoGainControl: false },
  });
  const release = (old) => old.getTracks().forEach((track) => track.stop());
  if (session !== live) return release(stream);
  const { context, microphone: old } = session;
  const fader = new GainNode(context, { gain: 0 });
  fader.gain.setTargetAtTime(1, context.currentTime, 0.01);
  session.microphone = { stream, fader, source: context.createMediaStreamSource(stream) };
  session.microphone.source.connect(fader);
  if (session.node) fader.connect(session.node);
  stream.getTracks()[0].onended = () => stop(words.unplugged);
  if (old) {
    old.fader.gain.setTargetAtTime(0, context.currentTime, 0.01);
    setTimeout(() => (release(old.stream), old.fader.disconnect()), 100);
  }
  await listDevices();
}

async function chooseOutput({ context, volume }) {
  if (!context.setSinkId || context.sinkId === part("output").value) return;
  volume.gain.setTargetAtTime(0, context.currentTime, 0.005);
  await new Promise((resolve) => setTimeout(resolve, 40));
  await context.setSinkId(part("output").value);
  volume.gain.setTargetAtTime(1, context.currentTime, 0.005);
}

// A page that stalls sends its packets all at once afterwards, so only a lasting jam ends a session.
function sendAudio(session, samples) {
  const { socket } = session;
  if (socket.readyState !== WebSocket.OPEN) return;
  if (socket.bufferedAmount < SEND_LIMIT_BYTES / 2) session.cloggedAt = null;
  if (socket.bufferedAmount <= SEND_LIMIT_BYTES) return socket.send(samples);
  session.unsent += samples.length;
  session.cloggedAt ??= performance.now();
  if (performance.now() - session.cloggedAt > CLOGGED_MS) stop(words.slow);
}

function beginAudio(session) {
  const { context } = session;
  const options = { outputChannelCount: [1], channelCount: 1, channelCountMode: "explicit" };
  session.node = new AudioWorkletNode(context, "rvc-live", options);
  session.microphone.fader.connect(session.node).connect(session.volume);
  session.node.port.onmessage = ({ data }) => {
    if (data.audio) sendAudio(session, data.audio);
    if (data.dropouts) part("dropouts").textContent = data.dropouts;
    if (data.delay) {
      const microphone = session.microphone.stream.getTracks()[0].getSettings().latency ?? 0;
      const devices = microphone + context.baseLatency + (context.outputLatency ?? 0);
      part("delay").textContent = `${Math.round(1000 * (data.delay + devices))} ms`;
    }
  };
  part("record").disabled = false;
  say(words.running, "success");
}

function receive(session, data) {
  if (typeof data !== "string") {
    new Float64Array(data, 0, 1)[0] += session.unsent; // The server counts only what reached it.
    return session.node?.port.postMessage(data, [data]);
  }
  const message = JSON.parse(data);
  if (message.type === "ready") beginAudio(session);
  else if (message.type === "error") stop(message.text);
  else if (message.type === "progress" && !session.node) say(`${message.text}…`);
  else if (message.type === "notice") Object.assign(part("notice"), { textContent: message.text, hidden: false });
  else if (message.type === "refused") {
    window.rvcLivePlaying = session.kept = message.playing;
    trigger("submit");
  } else if (message.type === "recorded") {
    Object.assign(part("saved"), { href: `gradio_api/file=${encodeURIComponent(message.path)}`, hidden: false });
    session.onSaved?.();
  } else if (message.type === "meters") {
    part("input-level").value = message.input_db;
    part("output-level").value = message.output_db;
    part("load").textContent = `${Math.round(100 * message.load)}% · ${message.block_ms} ms`;
  }
}

async function start() {
  if (!navigator.mediaDevices) return say(words.insecure, "error");
  const context = new AudioContext({ sampleRate: 48000, latencyHint: "interactive" });
  const session = (live = { context, volume: new GainNode(context), unsent: 0 });
  session.volume.connect(context.destination);
  part("start").textContent = words.stop;
  part("dropouts").textContent = 0;
  say(words.starting);
  await context.audioWorklet.addModule(URL.createObjectURL(new Blob([props.worklet], { type: "text/javascript" })));
  await openMicrophone(session);
  await chooseOutput(session);
  if (session !== live) return;
  const socket = (session.socket = new WebSocket(location.origin.replace("http", "ws") + props.route));
  socket.binaryType = "arraybuffer";
  socket.onopen = () => send({ type: "start", sample_rate: context.sampleRate, ...choice });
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
  record(false);
  live = null;
  session.microphone?.stream.getTracks().forEach((track) => track.stop());
  session.context.close();
  part("start").textContent = words.start;
  part("record").disabled = true;
  part("input-level").value = part("output-level").value = -60;
  part("delay").textContent = part("load").textContent = "–";
  part("notice").hidden = true;
  say(problem ?? words.stopped, problem ? "error" : "hint");
}

const failed = (error) => stop(`${words.noDevice} (${error.message || error.name})`);
part("start").onclick = () => (live ? stop() : start().catch(failed));
part("record").onclick = () => record(!live.isRecording);
part("input").onchange = () => live && openMicrophone(live).catch(failed);
part("output").onchange = () => live && chooseOutput(live).catch(failed);
navigator.mediaDevices?.addEventListener("devicechange", listDevices);
listDevices();

// The Gradio controls report here.
const choose = () => {
  const old = choice;
  choice = window.rvcLiveChoice ?? {};
  const voice = choice.voice === old.voice ? undefined : choice.voice;
  const changed = Object.entries(choice.settings ?? {}).filter(([name, value]) => value !== old.settings?.[name]);
  // Going back to the voice that still plays must not hide why the other was refused.
  if (voice && voice !== live?.kept) part("notice").hidden = true;
  send({ type: "change", voice, settings: Object.fromEntries(changed) });
};
window.addEventListener("rvc-live-choice", choose);
choose();
