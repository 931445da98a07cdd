// Plays tracks in step, to the sample. It fetches them in pieces, so a long one needs no more memory.
class Player {
  constructor(pieceSeconds, rate, fetchPiece, onChange, onError) {
    Object.assign(this, { pieceSeconds, rate, fetchPiece, onChange, onError });
    Object.assign(this, { tracks: [], gains: new Map(), seconds: 0, pausedAt: 0, run: null });
  }

  get position() {
    const zero = this.run?.zero;
    return zero === undefined ? this.pausedAt : Math.max(this.context.currentTime - zero, this.pausedAt);
  }

  // The position stays, so that takes can be compared.
  load(tracks, seconds) {
    Object.assign(this, { tracks, seconds });
    this.seek(this.position < seconds ? this.position : 0);
  }

  setGains(gains) {
    this.gains = gains;
    this.run?.faders.forEach((fader, url) => fader.gain.setTargetAtTime(gains.get(url), this.context.currentTime, 0.005));
  }

  seek(seconds) {
    const wasPlaying = this.run;
    this.pause();
    this.pausedAt = seconds;
    wasPlaying ? this.play() : this.onChange();
  }

  pause() {
    this.pausedAt = this.position;
    this.run?.faders.forEach((fader) => fader.disconnect());
    this.run = null;
    this.onChange();
  }

  play() {
    this.context ??= new AudioContext({ sampleRate: this.rate });
    const run = (this.run = { faders: new Map() });
    for (const url of this.tracks) {
      run.faders.set(url, new GainNode(this.context, { gain: this.gains.get(url) }));
      run.faders.get(url).connect(this.context.destination);
    }
    this.feed(run).catch((error) => run === this.run && (this.pause(), this.onError(error)));
    this.onChange();
  }

  async feed(run) {
    const { context, pieceSeconds, rate, tracks } = this;
    const until = (seconds) => new Promise((done) => setTimeout(done, 1000 * (seconds - this.position)));
    await context.resume();
    for (let number = Math.floor(this.pausedAt / pieceSeconds); number * pieceSeconds < this.seconds; number++) {
      const buffers = await Promise.all(tracks.map((url) => this.buffer(url, number)));
      if (run !== this.run) return;
      const from = Math.round(Math.max(number * pieceSeconds, this.pausedAt) * rate) / rate;
      // A piece that comes late moves the clock, so that nothing is skipped.
      run.zero = Math.max(run.zero ?? -Infinity, Math.ceil((context.currentTime + 0.03 - from) * rate) / rate);
      buffers.forEach((buffer, at) => {
        const source = new AudioBufferSourceNode(context, { buffer });
        source.connect(run.faders.get(tracks[at]));
        source.start(run.zero + from, Math.max(from - number * pieceSeconds, 0));
      });
      await until(from - pieceSeconds / 2);
      if (run !== this.run) return;
    }
    await until(this.seconds);
    if (run === this.run) this.pause(), this.seek(0);
  }

  async buffer(url, number) {
    const samples = new Int16Array(await this.fetchPiece(url, number));
    const length = this.pieceSeconds * this.rate;
    const numberOfChannels = samples.length / length;
    const buffer = new AudioBuffer({ length, numberOfChannels, sampleRate: this.rate });
    for (let channel = 0; channel < numberOfChannels; channel++) {
      const data = buffer.getChannelData(channel);
      for (let at = 0; at < length; at++) data[at] = samples[at * numberOfChannels + channel] / 32768;
    }
    return buffer;
  }
}
