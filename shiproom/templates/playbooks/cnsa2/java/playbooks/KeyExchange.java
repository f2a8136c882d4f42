package playbooks;

import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import org.bouncycastle.crypto.SecretWithEncapsulation;
import org.bouncycastle.crypto.generators.MLKEMKeyPairGenerator;
import org.bouncycastle.crypto.kems.MLKEMExtractor;
import org.bouncycastle.crypto.kems.MLKEMGenerator;
import org.bouncycastle.crypto.params.*;

/** One for each handshake. The client sends share, and gives the reply to finish. */
final class KeyExchange {
    private static final SecureRandom RANDOM = new SecureRandom();
    private final MLKEMPrivateKeyParameters kem;
    final byte[] share;

    KeyExchange() {
        MLKEMKeyPairGenerator generator = new MLKEMKeyPairGenerator();
        generator.init(new MLKEMKeyGenerationParameters(RANDOM, MLKEMParameters.ml_kem_1024));
        kem = (MLKEMPrivateKeyParameters) generator.generateKeyPair().getPrivate();
        share = kem.getPublicKey();
    }

    byte[] finish(byte[] reply) throws GeneralSecurityException {
        if (reply.length != 1568) {
            throw new GeneralSecurityException("the reply has the wrong length");
        }
        return new MLKEMExtractor(kem).extractSecret(reply);
    }

    /** The server's reply, and the shared secret. */
    static byte[][] answer(byte[] share) {
        SecretWithEncapsulation made = new MLKEMGenerator(RANDOM)
                .generateEncapsulated(new MLKEMPublicKeyParameters(MLKEMParameters.ml_kem_1024, share));
        return new byte[][] {made.getEncapsulation(), made.getSecret()};
    }
}
