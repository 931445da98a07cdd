// Runs on the audio thread: sends the microphone on, and plays what comes back.
// Playback follows the rules of infer/live/playout.py.
const LEAST_MARGIN = 0.04 * sampleRate;
const MOST_MARGIN = 0.06 * sampleRate;
const MARGIN_SHARE = 0.25;
const WIDEST_MARGINS = 5;
const REVIEW = 2 * sampleRate;
const FADE = 0.004 * sampleRate;
const PACKET = Math.round(sampleRate / 100);

class Live extends AudioWorkletProcessor {
  constructor() {
    super();
    this.packet = new Float32Array(PACKET);
    this.heard = 0;
    this.blocks = []; // each with its samples, and the input position of the first
    this.queued = this.waiting = this.sinceReview = this.dropouts = 0;
    this.margin = this.usual = LEAST_MARGIN;
    this.leastQueued = Infinity;
    this.playing = false;
    this.lastSample = this.step = this.stepLeft = 0;
    this.joined = true;
    this.port.onmessage = ({ data }) => this.receive(data);
  }

  receive(data) {
    const samples = new Float32Array(data, 8);
    this.blocks.push({ samples, heardAt: new Float64Array(data, 0, 1)[0] });
    this.queued += samples.length;
    this.usual = Math.max(LEAST_MARGIN, Math.min(samples.length, MOST_MARGIN), MARGIN_SHARE * samples.length);
    if (!this.playing) {
      this.margin = Math.max(this.margin, this.usual);
      Object.assign(this, { playing: true, waiting: this.margin, sinceReview: 0, leastQueued: Infinity });
    }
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
      this.margin = Math.min(this.margin + this.usual / 2, WIDEST_MARGINS * this.usual);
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

  review(count) {
    this.sinceReview += count;
    this.leastQueued = Math.min(this.leastQueued, this.queued);
    if (this.sinceReview < REVIEW) return;
    this.margin = Math.max(this.margin / 2, this.usual);
    if (this.leastQueued > this.margin + this.usual / 4) {
      this.take(Math.floor(this.leastQueued - this.margin));
      this.joined = false;
    }
    this.sinceReview = 0;
    this.leastQueued = Infinity;
  }
}

registerProcessor("rvc-live", Live);
