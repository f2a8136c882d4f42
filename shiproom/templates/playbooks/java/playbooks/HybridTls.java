package playbooks;

import java.security.GeneralSecurityException;
import javax.net.ssl.*;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.jsse.BCSSLParameters;
import org.bouncycastle.jsse.BCSSLSocket;
import org.bouncycastle.jsse.provider.BouncyCastleJsseProvider;

final class HybridTls {
    static SSLContext context(KeyManager[] keys, TrustManager[] trust) throws GeneralSecurityException {
        SSLContext context = SSLContext.getInstance("TLSv1.3", new BouncyCastleJsseProvider(new BouncyCastleProvider()));
        context.init(keys, trust, null);
        return context;
    }

    /** For a socket of that context, before its handshake. An SSLEngine is a BCSSLEngine, with the same methods. */
    static void preferHybrid(SSLSocket socket) {
        BCSSLParameters parameters = ((BCSSLSocket) socket).getParameters();
        parameters.setNamedGroups(new String[] {"X25519MLKEM768", "x25519", "secp256r1"});
        ((BCSSLSocket) socket).setParameters(parameters);
    }
}
