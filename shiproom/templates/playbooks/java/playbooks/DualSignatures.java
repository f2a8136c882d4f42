package playbooks;

import java.nio.charset.StandardCharsets;
import java.security.*;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.util.Arrays;

final class DualSignatures {
    private static final Provider PROVIDER = new BouncyCastleProvider();
    private static final long WINDOW_SECONDS = 300;

    /** Store the halves with getEncoded, as PKCS #8 and X.509. The provider's KeyFactory loads them. */
    static KeyPair newKey() throws GeneralSecurityException {
        return KeyPairGenerator.getInstance("ML-DSA-65", PROVIDER).generateKeyPair();
    }

    private static byte[] stamped(long timestamp, byte[] body) {
        return Arrays.concatenate(("event-v2." + timestamp + ".").getBytes(StandardCharsets.US_ASCII), body);
    }

    /** The old signature and the new one. Send the timestamp with them. */
    // shiproom: dual-sign until SUNSET_DATE
    static byte[][] sign(PrivateKey oldKey, PrivateKey key, byte[] body, long now) throws GeneralSecurityException {
        Signature v1 = Signature.getInstance("SHA256withECDSA");
        v1.initSign(oldKey);
        v1.update(body);
        Signature v2 = Signature.getInstance("ML-DSA-65", PROVIDER);
        v2.initSign(key);
        v2.update(stamped(now, body));
        return new byte[][] {v1.sign(), v2.sign()};
    }

    // shiproom: dual-sign until SUNSET_DATE
    static boolean verify(PublicKey oldKey, PublicKey key, byte[] body, byte[][] signatures, long timestamp, long now)
            throws GeneralSecurityException {
        if (signatures.length != 2 || timestamp < now - WINDOW_SECONDS || timestamp > now + WINDOW_SECONDS) {
            return false;
        }
        Signature v1 = Signature.getInstance("SHA256withECDSA");
        v1.initVerify(oldKey);
        v1.update(body);
        Signature v2 = Signature.getInstance("ML-DSA-65", PROVIDER);
        v2.initVerify(key);
        v2.update(stamped(timestamp, body));
        try {
            return v1.verify(signatures[0]) && v2.verify(signatures[1]);
        } catch (SignatureException malformed) {
            return false;
        }
    }
}
