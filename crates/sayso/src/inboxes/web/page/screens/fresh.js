// Keeps what a screen shows as fresh as the gate's own.
import { useEffect, useRef, useState } from "../preact.js";
import { link, useIsOnline } from "../state/link.js";
import { useStore } from "../state/store.js";
import { messageOf } from "../ui/text.js";

/**
 * Loads again whenever the gate's revision or `key` changes, one load at a time. Meanwhile it gives what it had.
 * @template Value
 * @param {() => Promise<Value>} load
 * @param {string} key Stands for all that `load` depends on.
 */
export function useFresh(load, key = "") {
  const revision = useStore(link, ({ revision }) => revision);
  const isOnline = useIsOnline();
  const wanted = `${revision} ${key}`;
  const [loaded, setLoaded] = useState(/** @type {{wanted?: string, value?: Value, problem?: string}} */ ({}));
  const isLoading = useRef(false);

  async function refresh() {
    isLoading.current = true;
    try {
      setLoaded({ wanted, value: await load() });
    } catch (error) {
      setLoaded({ wanted, value: loaded.value, problem: messageOf(error) });
    }
    isLoading.current = false;
  }
  useEffect(() => {
    if (isOnline && !isLoading.current && loaded.wanted !== wanted) refresh();
  }, [isOnline, wanted, loaded]);
  // Anything may have changed by the time that the connection is back.
  useEffect(() => {
    if (!isOnline && loaded.wanted) setLoaded({ value: loaded.value });
  }, [isOnline, loaded]);
  return loaded;
}
