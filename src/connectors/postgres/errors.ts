/** Sorts errors by their SQLSTATE, as listed in the appendix "PostgreSQL Error Codes" of its manual. */

/** Connections, rollbacks, resources, shutdowns and timeouts, system faults, a standby, an idle transaction, a lock. */
const PASSING = /^(08|40|53|57|58|25006|25P03|55P03|55006)/;
/** A key met twice, bad data, constraints, a view's check, an index entry that is too long, a trigger's `RAISE`. */
const OF_A_ROW = /^(21|22|23|44|54000|P0)/;
const OF_TLS = /CERT|^ERR_(SSL|TLS|OSSL)_|^UNABLE_TO_/;

/** Node's errors have a `code` too. */
export function stateOf(error: unknown): string | undefined {
  const { severity, code } = Object(error) as { severity?: string; code?: string };
  return severity === undefined ? undefined : code;
}

export function isRefusal(error: unknown): boolean {
  return OF_A_ROW.test(stateOf(error) ?? '');
}

export function lacksTls(error: unknown): boolean {
  return error instanceof Error && error.message.includes('does not support SSL');
}

export function adviceOn(error: unknown): string | undefined {
  const state = stateOf(error);
  if (state === undefined) {
    const { code = '', message = '', syscall } = Object(error) as NodeJS.ErrnoException;
    if (OF_TLS.test(code) || syscall === 'open' || lacksTls(error)) {
      return "Check the TLS settings in `url` or `tls`, and the server's certificate. A private one needs `sslrootcert`.";
    }
    return message.startsWith('SASL:') ? 'Check the password in `url`.' : undefined;
  }
  if (PASSING.test(state)) return undefined;
  if (state.startsWith('28')) return "Check the user and password in `url`, and the server's pg_hba.conf.";
  if (state === '3D000') return 'Create the database, or mend its name in `url`.';
  if (state === '42501') return 'Grant that to the user, and start the job again.';
  return 'If the table has changed while the job ran, start the job again.';
}
