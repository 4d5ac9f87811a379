// How the user is looking at a run's timeline: filters, grouping and zoom.

import { SvelteSet } from 'svelte/reactivity';
import type { Code } from '../generated/Code';
import type { Row } from '../generated/Row';
import type { State } from '../lib/looks';
import type { Run } from '../run/run.svelte';
import { filtered, grouped, sorted, type Item } from './arrange';
import { extent, panned, zoomed, type Stretch } from './scale';

export class Lens {
  text: string = $state('');
  state: State | null = $state(null);
  code: Code | null = $state(null);
  critical: boolean = $state(false);
  byModule: boolean = $state(false);
  /** Nothing while the whole run is in view. */
  closeUp: Stretch | null = $state.raw(null);
  readonly items: Item[];
  readonly stretch: Stretch;
  readonly #folded = new SvelteSet<string>();
  readonly #end: number;

  constructor(run: Run) {
    const ordered: Row[] = $derived(sorted(run.rows));
    this.items = $derived.by(() => {
      const among = this.critical ? (run.progress?.critical_path ?? []) : null;
      const rows = filtered(ordered, { text: this.text, state: this.state, code: this.code, among });
      return this.byModule ? grouped(rows, this.#folded) : rows;
    });
    this.#end = $derived(extent(run.elapsed, run.live));
    this.stretch = $derived(this.closeUp ?? { from: 0, to: this.#end });
  }

  clear = (): void => {
    [this.text, this.state, this.code, this.critical] = ['', null, null, false];
  };

  fold(module: string, folded: boolean): void {
    if (folded) this.#folded.add(module);
    else this.#folded.delete(module);
  }

  zoom(factor: number, anchor: number): void {
    this.closeUp = zoomed(this.stretch, factor, anchor, this.#end);
  }

  pan(share: number): void {
    this.closeUp = panned(this.stretch, share, this.#end);
  }
}
