// Runs on the audio thread: sends the microphone on, and plays what comes back.
// Playback follows the rules of infer/rvc_infer/live/playout.py.
const LEAST_MARGIN = 0.018 * sampleRate;
const MARGIN_SHARE = 0.2;
const WIDEST_MARGINS = 6;
const MARGIN_PER_JITTER = 1.5;
const REVIEW = 2 * sampleRate;
const REMEMBERED_REVIEWS = 10;
const TOLERANCE = 0.004 * sampleRate;
const FADE = 0.004 * sampleRate;
const PACKET = Math.round(sampleRate / 100);

class Live extends AudioWorkletProcessor {
  constructor() {
    super();
    this.packet = new Float32Array(PACKET);
    this.heard = 0;
    this.blocks = []; // each with its samples, and the input position of the first
    this.queued = this.waiting = this.sinceReview = this.dropouts = 0;
    this.margin = this.owed = 0;
    this.margins = []; // what was still queued when each block came
    this.jitters = [0];
    this.playing = false;
    this.lastSample = this.step = this.stepLeft = 0;
    this.joined = true;
    this.port.onmessage = ({ data }) => this.receive(data);
  }

  receive(data) {
    const samples = new Float32Array(data, 8);
    const heardAt = new Float64Array(data, 0, 1)[0];
    const least = Math.max(LEAST_MARGIN, MARGIN_SHARE * samples.length);
    const wanted = MARGIN_PER_JITTER * Math.max(...this.jitters);
    this.margin = Math.round(Math.min(Math.max(wanted, least), WIDEST_MARGINS * least));
    if (!this.playing) {
      Object.assign(this, { playing: true, waiting: this.margin, margins: [], sinceReview: 0, owed: 0 });
    } else {
      this.margins.push(this.queued + Math.max(this.waiting, 0));
      // Nobody hears a pause grow.
      if (this.owed && !samples.some(Boolean)) {
        this.enqueue(new Float32Array(this.owed), heardAt - this.owed);
        this.owed = 0;
      }
    }
    this.enqueue(samples, heardAt);
  }

  enqueue(samples, heardAt) {
    this.blocks.push({ samples, heardAt });
    this.queued += samples.length;
  }

  process([input], [[output]]) {
    for (let at = 0; at < output.length; at++) {
      this.packet[this.heard++ % PACKET] = input[0]?.[at] ?? 0;
      if (this.heard % PACKET === 0) this.port.postMessage({ audio: this.packet.slice() });
    }
    this.play(output);
    this.smooth(output);
    this.review(output.length);
    return true;
  }

  play(output) {
    if (!this.playing) return;
    if (this.waiting > 0) {
      this.waiting -= output.length;
      this.startsNext = true;
    } else if (this.queued < output.length) {
      this.dropouts++;
      this.remember(this.margin);
      this.playing = this.joined = false;
      this.port.postMessage({ dropouts: this.dropouts });
    } else {
      if (this.startsNext) this.joined = this.startsNext = false;
      const delay = (this.heard - output.length - this.blocks[0].heardAt) / sampleRate;
      if (this.take(output.length, output)) this.port.postMessage({ delay });
    }
  }

  // Moves samples out of the queue, and says whether a block was finished.
  take(count, output) {
    const before = this.blocks.length;
    this.queued -= count;
    for (let done = 0; done < count; ) {
      const block = this.blocks[0];
      const piece = block.samples.subarray(0, count - done);
      output?.set(piece, done);
      done += piece.length;
      block.samples = block.samples.subarray(piece.length);
      block.heardAt += piece.length;
      if (!block.samples.length) this.blocks.shift();
    }
    return this.blocks.length < before;
  }

  // After a gap or a skip, start from where the wave was, so that it does not click.
  smooth(output) {
    if (!this.joined) Object.assign(this, { joined: true, step: this.lastSample - output[0], stepLeft: FADE });
    for (let at = 0; at < output.length && this.stepLeft > 0; at++) {
      output[at] += (this.step * this.stepLeft--) / FADE;
    }
    this.lastSample = output[output.length - 1];
  }

  remember(jitter) {
    this.jitters = [...this.jitters, jitter].slice(-REMEMBERED_REVIEWS);
  }

  review(count) {
    this.sinceReview += count;
    if (this.sinceReview < REVIEW || !this.margins.length) return;
    const margins = this.margins.sort((a, b) => a - b);
    const usual = margins[margins.length >> 1];
    this.remember(usual - margins[0]);
    const surplus = usual - Math.max(this.margin, Math.round(MARGIN_PER_JITTER * (usual - margins[0])));
    if (surplus > TOLERANCE) {
      this.take(Math.min(surplus, this.queued));
      this.joined = false;
    }
    Object.assign(this, { owed: Math.max(this.margin - usual, 0), margins: [], sinceReview: 0 });
  }
}

registerProcessor("rvc-live", Live);
