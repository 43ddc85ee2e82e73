/** What the services that hand out credentials answer. `mockS3` serves these on loopback. */
import { type Answer, reply } from './mock-s3.js';

export interface Issued {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly lifeMs?: number;
}

export const ROLE = 'arn:aws:iam::000000000000:role/dummy';

export const issued = (name: string, lifeMs?: number): Issued => ({
  accessKeyId: `${name}-id`,
  secretAccessKey: `${name}-secret`,
  sessionToken: `${name}-token`,
  lifeMs,
});

const expiryOf = ({ lifeMs = 3_600_000 }: Issued) => new Date(Date.now() + lifeMs).toISOString();

/** As a container's agent and an instance's metadata service answer. */
export function roleKeys(keys: Issued): Answer {
  const { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: Token } = keys;
  return (response) =>
    response.end(JSON.stringify({ AccessKeyId, SecretAccessKey, Token, Expiration: expiryOf(keys) }));
}

/** As the token service answers either way of assuming a role. */
export function assumedKeys(keys: Issued): Answer {
  return (response, { body }) => {
    const action = new URLSearchParams(body).get('Action');
    const token = keys.sessionToken === undefined ? '' : `<SessionToken>${keys.sessionToken}</SessionToken>`;
    response.end(`<${action}Response><${action}Result><Credentials>
      <AccessKeyId>${keys.accessKeyId}</AccessKeyId><SecretAccessKey>${keys.secretAccessKey}</SecretAccessKey>${token}
      <Expiration>${expiryOf(keys)}</Expiration></Credentials></${action}Result></${action}Response>`);
  };
}

export function tokenFault(status: number, code: string): Answer {
  return reply(
    status,
    `<ErrorResponse><Error><Code>${code}</Code><Message>No: ${code}</Message></Error></ErrorResponse>`,
  );
}
