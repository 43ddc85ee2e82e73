/** A signal that is not waited out gives 128 plus its number, as in a shell. */
export const EXIT = { success: 0, failure: 1, usage: 2, SIGINT: 130, SIGTERM: 143 } as const;
