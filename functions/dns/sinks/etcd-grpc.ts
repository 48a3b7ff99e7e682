import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import protobuf from 'protobufjs';
import type { Call, Method, Reply } from './etcd-client.ts';

/** The fields of etcd's API that the client uses. */
const { root } = protobuf.parse(
  `syntax = "proto2";
  message Header { optional int64 revision = 3; }
  message KeyValue { optional bytes key = 1; optional int64 mod_revision = 3; optional bytes value = 5; }
  message RangeRequest {
    optional bytes key = 1; optional bytes range_end = 2; optional int64 limit = 3; optional int64 revision = 4;
  }
  message RangeResponse { optional Header header = 1; repeated KeyValue kvs = 2; optional bool more = 3; }
  message Write { optional bytes key = 1; optional bytes value = 2; }
  message Operation {
    optional RangeRequest request_range = 1; optional Write request_put = 2; optional Write request_delete_range = 3;
  }
  message Outcome { optional RangeResponse response_range = 1; }
  enum Target { VERSION = 0; MOD = 2; }
  message Compare { optional Target target = 2; optional bytes key = 3; optional int64 mod_revision = 6; }
  message TxnRequest { repeated Compare compare = 1; repeated Operation success = 2; }
  message TxnResponse { optional Header header = 1; optional bool succeeded = 2; repeated Outcome responses = 3; }
  message AuthenticateRequest { optional string name = 1; optional string password = 2; }
  message AuthenticateResponse { optional string token = 2; }`,
  { keepCase: true },
);

const RPCS: Readonly<Record<Method, readonly [service: string, name: string]>> = {
  'kv/range': ['KV', 'Range'],
  'kv/txn': ['KV', 'Txn'],
  'auth/authenticate': ['Auth', 'Authenticate'],
};

const STATUS = { ok: '0', deadlineExceeded: '4', unavailable: '14' };

/** A message comes after a byte that says whether it is compressed, and four that give its length. */
const PREFIX_LENGTH = 5;

/** By endpoint, with the certificates that each was opened with. */
const connections = new Map<string, { readonly pems: string; readonly session: ClientHttp2Session }>();

export async function overGrpc(call: Call): Promise<Reply> {
  const { endpoint, signal } = call;
  const pems = JSON.stringify(call.pems);
  const kept = connections.get(endpoint);
  if (kept?.pems === pems && !kept.session.closed && !kept.session.destroyed) {
    try {
      return await send(kept.session, call);
    } catch {
      // The connection may have been dropped while the function was frozen.
      signal.throwIfAborted();
    }
  }
  // Another call may have replaced it meanwhile.
  const latest = connections.get(endpoint);
  if (latest && latest !== kept && latest.pems === pems) return send(latest.session, call);
  latest?.session.close();
  // Its errors reach its requests too.
  const session = connect(endpoint, call.pems).on('error', () => {});
  session.unref();
  connections.set(endpoint, { pems, session });
  return send(session, call);
}

async function send(session: ClientHttp2Session, { method, request, token, signal, silence }: Call): Promise<Reply> {
  const [service, name] = RPCS[method];
  const [Request, Response] = [root.lookupType(`${name}Request`), root.lookupType(`${name}Response`)];
  const message = Request.encode(Request.fromObject(request)).finish();
  const prefix = Buffer.alloc(PREFIX_LENGTH);
  prefix.writeUInt32BE(message.length, 1);

  const path = `/etcdserverpb.${service}/${name}`;
  const stream = session.request(
    { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers', ...(token && { token }) },
    { signal },
  );
  // `signal` may abort once the answer is read and before the stream has closed, when nothing else listens.
  stream.on('error', () => {});
  const headers: IncomingHttpHeaders = {};
  for (const event of ['response', 'trailers']) stream.on(event, (more) => Object.assign(headers, more));
  // The connection is not what keeps a process alive, so this timer is.
  const timer = setTimeout(() => session.destroy(new Error(`no answer for ${silence / 1000} s`)), silence);
  stream.on('data', () => timer.refresh());
  stream.end(Buffer.concat([prefix, message]));
  const body = await buffer(stream).finally(() => clearTimeout(timer));

  const status = headers['grpc-status'];
  if (status === STATUS.ok) {
    const result = Response.decode(body.subarray(PREFIX_LENGTH));
    return { result: Response.toObject(result, { longs: String, bytes: String }) };
  }
  if (status === undefined) throw new Error('it gave no gRPC answer; does it trust `tls.cert`?');
  const refusal = String(headers['grpc-message'] ?? `gRPC status ${status}`);
  if (status === STATUS.unavailable || status === STATUS.deadlineExceeded) throw new Error(refusal);
  return { refusal };
}
