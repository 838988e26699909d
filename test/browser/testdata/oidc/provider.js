// An OpenID provider on 127.0.0.1, which prints its address. It takes the callback of its one client,
// and lets anyone in as NAME@example.com. A name such as ann+leads is in the group leads.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [{ client_id: "baton", client_secret: "client-secret", redirect_uris: [process.argv[2]] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["cookie-key"] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  conformIdTokenClaims: false,
  // The built-in pages load a font from elsewhere.
  features: { devInteractions: { enabled: false } },
  renderError: (context, problem) => { context.body = JSON.stringify(problem); },
  findAccount(_, accountId) {
    const [name, ...groups] = accountId.split("+");
    return { accountId, claims: () => ({ sub: accountId, email: `${name}@example.com`, email_verified: name !== "unverified", groups }) };
  },
});

async function interact(request, response) {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    response.end(`<link rel="icon" href="data:,"><form method="post"><input name="login" autofocus><button>Continue</button></form>`);
    return;
  }
  const accountId = new URLSearchParams(await text(request)).get("login");
  const grant = new provider.Grant({ accountId, clientId: "baton" });
  grant.addOIDCScope("openid email groups");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? interact : serve)(request, response));
process.stdout.write(`issuer ${issuer}\n`);
