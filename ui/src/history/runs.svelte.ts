// A live search of history.

import type { RunList } from '../generated/RunList';
import { watchRuns } from '../lib/desktop';

const PAGE = 40;

/** Must be made while a component initialises, and lasts as long as it. */
export class Runs {
  search: string = $state('');
  /** The last good result stays while a search is being typed. */
  list: RunList | undefined = $state.raw();
  problem: string = $state('');
  #limit: number = $state(PAGE);

  constructor(search: string) {
    this.search = search;
    $effect(() =>
      watchRuns(this.search, this.#limit, {
        next: (list) => ([this.list, this.problem] = [list, '']),
        fail: (problem) => (this.problem = problem),
      }),
    );
  }

  more = (): void => {
    this.#limit *= 2;
  };
}
