// The microphone, the output and the monitor. One that is missing is waited for, and never replaced
// by another: the voice must not move from a cable to the loudspeakers.
const RATE = 48000;
const KINDS = { input: "audioinput", output: "audiooutput", monitor: "audiooutput" };
const CAN_CHOOSE_OUTPUT = "setSinkId" in AudioContext.prototype;
const WORKLET = URL.createObjectURL(new Blob([props.worklet], { type: "text/javascript" }));
const RETRY_MS = 2000;
const FADE_SECONDS = 0.01;
let devices = [];

// Undefined if it is missing. A browser may give a device another id when it comes back.
function find(role, wanted = memory.devices[role]) {
  const same = devices.filter(({ kind }) => kind === KINDS[role]);
  if (!wanted) return { id: "", label: same[0]?.label ?? "" };
  const found = same.find(({ deviceId }) => deviceId === wanted.id) ?? same.find(({ label }) => label === wanted.label);
  return found && { id: found.deviceId, label: found.label };
}

async function listDevices() {
  devices = ((await navigator.mediaDevices?.enumerateDevices()) ?? []).filter(({ label }) => label);
  for (const [role, kind] of Object.entries(KINDS)) {
    const wanted = memory.devices[role];
    const listed = devices.filter((device) => device.kind === kind);
    const options = listed.map(({ label, deviceId }) => new Option(label, deviceId));
    if (!find(role)) options.push(new Option(wanted.label, wanted.id));
    part(role).replaceChildren(new Option(role === "monitor" ? words.off : words.usual, ""), ...options);
    part(role).value = wanted ? (find(role) ?? wanted).id : "";
  }
}

// Until the microphone is allowed, a browser names no devices.
async function askForDevices() {
  await listDevices();
  if (devices.length) return;
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  await listDevices();
  release(stream);
}

function release(stream) {
  stream.getTracks().forEach((track) => track.stop());
}

function fade(node, gain) {
  node.gain.cancelScheduledValues(0);
  node.gain.setTargetAtTime(gain, node.context.currentTime, FADE_SECONDS);
}

// Each output has a clock and a buffer of its own, so that neither disturbs the other.
async function openOutput(device) {
  const context = new AudioContext({ sampleRate: RATE, latencyHint: "interactive" });
  try {
    if (CAN_CHOOSE_OUTPUT && device?.id !== "") await context.setSinkId(device?.id ?? { type: "none" });
    await context.audioWorklet.addModule(WORKLET);
  } catch (error) {
    context.close();
    throw error;
  }
  const options = { outputChannelCount: [1], channelCount: 1, channelCountMode: "explicit" };
  const node = new AudioWorkletNode(context, "rvc-live", options);
  const volume = new GainNode(context, { gain: 0 });
  node.connect(volume).connect(context.destination);
  const close = () => (fade(volume, 0), setTimeout(() => context.close(), 60));
  return { context, node, volume, close, watch: (broken) => (context.onerror = broken) };
}

async function openMicrophone({ id }) {
  const stream = await navigator.mediaDevices.getUserMedia({
    audio: { deviceId: id ? { exact: id } : undefined, echoCancellation: false, noiseSuppression: false, autoGainControl: false },
  });
  const [track] = stream.getTracks();
  let fader;
  // The new microphone fades in while the old one fades out.
  const feed = ({ context, node }) => {
    if (fader?.context === context) return;
    fader = new GainNode(context, { gain: 0 });
    context.createMediaStreamSource(stream).connect(fader).connect(node);
    fade(fader, 1);
  };
  const close = () => (fader && fade(fader, 0), setTimeout(() => (release(stream), fader?.disconnect()), 100));
  return { track, feed, close, watch: (broken) => (track.onended = broken) };
}

class Ports {
  open = {}; // by role
  missing = []; // the names of the devices that are waited for
  #turn = Promise.resolve();

  // `wanted` gives the device for each role, and `changed` hears of every new state.
  constructor(wanted, changed) {
    Object.assign(this, { wanted, changed });
  }

  update() {
    return (this.#turn = this.#turn.then(() => this.#update()).catch(failed));
  }

  close() {
    this.isClosed = true;
    Object.keys(KINDS).forEach((role) => this.#replace(role));
  }

  async #update() {
    clearTimeout(this.retry);
    await listDevices();
    const wanted = this.wanted();
    const missing = [];
    for (const role of Object.keys(KINDS)) {
      if (!(role in wanted)) this.#replace(role);
      else if (!(wanted[role] && (await this.#reach(role, wanted[role])))) {
        missing.push(memory.devices[role]?.label ?? words[role]);
        // The output's clock drives the microphone, so it runs on without a device.
        if (role === "output") await this.#reach(role, null);
        else this.#replace(role);
      }
    }
    if (this.isClosed) return;
    if (this.open.output) this.open.input?.feed(this.open.output);
    if (missing.length) this.retry = setTimeout(() => this.update(), RETRY_MS);
    this.missing = missing;
    this.changed();
  }

  async #reach(role, device) {
    const key = JSON.stringify(device);
    if (this.isClosed || this.open[role]?.key === key) return true;
    try {
      const port = Object.assign(await (role === "input" ? openMicrophone : openOutput)(device), { key });
      port.watch(() => ((port.key = null), setTimeout(() => this.update(), 200)));
      this.#replace(role, port);
      if (this.isClosed) this.#replace(role);
      return true;
    } catch (error) {
      if (error.name === "NotAllowedError") throw error;
      return false;
    }
  }

  #replace(role, port) {
    this.open[role]?.close();
    this.open[role] = port;
  }
}

function chosenDevices() {
  const roles = Object.keys(KINDS).filter((role) => role !== "monitor" || memory.devices.monitor);
  return Object.fromEntries(roles.map((role) => [role, find(role)]));
}

// The check plays the user's own voice, which is for their ears and not for a cable.
function devicesForCheck() {
  const { input, output, monitor } = chosenDevices();
  const isCable = ({ label }) => new RegExp(props.cable, "i").test(label);
  const others = devices.filter(({ kind }) => kind === KINDS.output).map(({ deviceId: id, label }) => ({ id, label }));
  return { input, output: [monitor, output, ...others].find((each) => each && !isCable(each)) ?? output };
}

for (const role of Object.keys(KINDS)) {
  const [list, slider] = [part(role), part(`${role}-gain`)];
  list.disabled = role !== "input" && !CAN_CHOOSE_OUTPUT;
  list.onchange = () => {
    memory.devices[role] = list.value ? { id: list.value, label: list.selectedOptions[0].text } : undefined;
    remember();
    live?.ports.update();
  };
  const show = () => (slider.nextElementSibling.value = `${(memory.gains[role] = slider.valueAsNumber)} dB`);
  slider.value = memory.gains[role] ?? 0;
  show();
  slider.oninput = () => (show(), remember(), applyLevels());
}
part("devices").ontoggle = () => part("devices").open && askForDevices().catch(() => {}); // Start says why.
navigator.mediaDevices?.addEventListener("devicechange", () => (live ? live.ports.update() : listDevices()));
listDevices();
