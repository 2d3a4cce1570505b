import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { signedOutBecause } from "../api/session";
import { hasKerberos, signInByTicket, signInWith } from "../api/sign-in";
import { useStore } from "../lib/store";
import { Callout, Problem } from "../ui/feedback";
import { Field, Form } from "../ui/forms";
import { Logo } from "../ui/Icon";

export function SignIn() {
  const because = useStore(signedOutBecause);
  const [pasted, setPasted] = useState("");
  const signIn = useMutation({ mutationFn: signInWith, gcTime: 0 });
  const kerberos = useQuery({ queryKey: ["kerberos"], queryFn: hasKerberos });
  // Chromium on Linux fails its first challenge, and only then loads its Kerberos library.
  const byTicket = useMutation({ mutationFn: signInByTicket, retry: 3, retryDelay: 500 });
  useEffect(() => {
    document.title = "Sign in · heddle";
  }, []);

  return (
    <main className="sign-in card">
      <div className="brand">
        <Logo /> heddle
      </div>
      <h1>Sign in</h1>
      {because && <Callout tone="warn" title={because} />}
      {kerberos.data && (
        <Form
          onSubmit={() => {
            byTicket.mutate();
          }}
        >
          <Problem error={byTicket.error} />
          <button className="button primary">Sign in with Kerberos</button>
        </Form>
      )}
      <p>Run this in a terminal. It opens the dashboard, signed in as you.</p>
      <pre className="command">heddle ui</pre>
      <p className="muted">
        Where there is no browser, <code>heddle ui --print</code> prints the link.
      </p>
      <details>
        <summary>Use a token instead</summary>
        <Form
          onSubmit={() => {
            signIn.mutate(pasted.trim());
          }}
        >
          <Field label="Token" type="password" required value={pasted} onChange={setPasted} />
          <Problem error={signIn.error} />
          <button className="button primary">Sign in</button>
        </Form>
      </details>
    </main>
  );
}
