package playbooks;

import java.security.*;
import org.bouncycastle.crypto.AsymmetricCipherKeyPair;
import org.bouncycastle.crypto.SecretWithEncapsulation;
import org.bouncycastle.crypto.generators.MLKEMKeyPairGenerator;
import org.bouncycastle.crypto.kems.MLKEMExtractor;
import org.bouncycastle.crypto.kems.MLKEMGenerator;
import org.bouncycastle.crypto.params.*;
import org.bouncycastle.util.Arrays;

/** One for each handshake. The client sends share, and gives the reply to finish. */
final class KeyExchange {
    private static final SecureRandom RANDOM = new SecureRandom();
    private final MLKEMPrivateKeyParameters kem;
    private final X25519PrivateKeyParameters curve;
    final byte[] share;

    KeyExchange() {
        MLKEMKeyPairGenerator generator = new MLKEMKeyPairGenerator();
        generator.init(new MLKEMKeyGenerationParameters(RANDOM, MLKEMParameters.ml_kem_768));
        AsymmetricCipherKeyPair pair = generator.generateKeyPair();
        kem = (MLKEMPrivateKeyParameters) pair.getPrivate();
        curve = new X25519PrivateKeyParameters(RANDOM);
        share = Arrays.concatenate(kem.getPublicKey(), curve.generatePublicKey().getEncoded());
    }

    byte[] finish(byte[] reply) throws GeneralSecurityException {
        if (reply.length != 1088 + 32) {
            throw new GeneralSecurityException("the reply has the wrong length");
        }
        byte[] kemSecret = new MLKEMExtractor(kem).extractSecret(Arrays.copyOf(reply, 1088));
        return combine(kemSecret, curve, new X25519PublicKeyParameters(reply, 1088));
    }

    /** The server's reply, and the shared secret. */
    static byte[][] answer(byte[] share) throws GeneralSecurityException {
        if (share.length != 1184 + 32) {
            throw new GeneralSecurityException("the share has the wrong length");
        }
        SecretWithEncapsulation made = new MLKEMGenerator(RANDOM)
                .generateEncapsulated(new MLKEMPublicKeyParameters(MLKEMParameters.ml_kem_768, Arrays.copyOf(share, 1184)));
        X25519PrivateKeyParameters curve = new X25519PrivateKeyParameters(RANDOM);
        byte[] secret = combine(made.getSecret(), curve, new X25519PublicKeyParameters(share, 1184));
        return new byte[][] {Arrays.concatenate(made.getEncapsulation(), curve.generatePublicKey().getEncoded()), secret};
    }

    private static byte[] combine(byte[] kemSecret, X25519PrivateKeyParameters curve, X25519PublicKeyParameters peer)
            throws GeneralSecurityException {
        byte[] curveSecret = new byte[32];
        curve.generateSecret(peer, curveSecret, 0);
        return MessageDigest.getInstance("SHA-256").digest(Arrays.concatenate(kemSecret, curveSecret));
    }
}
