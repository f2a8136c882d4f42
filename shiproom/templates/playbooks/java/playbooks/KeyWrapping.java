package playbooks;

import java.util.Arrays;
import org.bouncycastle.crypto.AsymmetricCipherKeyPair;
import org.bouncycastle.crypto.InvalidCipherTextException;
import org.bouncycastle.crypto.hpke.HPKE;
import org.bouncycastle.crypto.hpke.HPKEContextWithEncapsulation;

final class KeyWrapping {
    private static HPKE suite() {
        return new HPKE(HPKE.mode_base, HPKE.kem_MLKEM768_X25519, HPKE.kdf_HKDF_SHA256, HPKE.aead_AES_GCM256);
    }

    /** The private and the public key, as bytes to store. */
    static byte[][] newKey() {
        HPKE suite = suite();
        AsymmetricCipherKeyPair pair = suite.generatePrivateKey();
        return new byte[][] {suite.serializePrivateKey(pair.getPrivate()), suite.serializePublicKey(pair.getPublic())};
    }

    static byte[] seal(byte[] publicKey, byte[] plaintext, byte[] info) throws InvalidCipherTextException {
        HPKE suite = suite();
        HPKEContextWithEncapsulation sender = suite.setupBaseS(suite.deserializePublicKey(publicKey), info);
        return org.bouncycastle.util.Arrays.concatenate(sender.getEncapsulation(), sender.seal(new byte[0], plaintext));
    }

    static byte[] unseal(byte[] privateKey, byte[] sealed, byte[] info) throws InvalidCipherTextException {
        HPKE suite = suite();
        int cut = suite.getEncSize();
        if (sealed.length < cut) {
            throw new InvalidCipherTextException("the message is cut short");
        }
        return suite.setupBaseR(Arrays.copyOf(sealed, cut), suite.deserializePrivateKey(privateKey, null), info)
                .open(new byte[0], Arrays.copyOfRange(sealed, cut, sealed.length));
    }
}
