package playbooks;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

final class Negotiation {
    static final List<String> KEY_EXCHANGES = Arrays.asList(
            "mlkem768x25519-sha256",
            "curve25519-sha256" // shiproom: fallback until SUNSET_DATE
            );

    static String choose(List<String> clientOffer, List<String> serverOffer) throws IOException {
        return clientOffer.stream().filter(serverOffer::contains).findFirst()
                .orElseThrow(() -> new IOException("no key exchange in common"));
    }

    /** Both offers as sent, both shares and the secret. The peers authenticate its hash. */
    static byte[] transcript(byte[]... messages) throws IOException {
        ByteArrayOutputStream framed = new ByteArrayOutputStream();
        for (byte[] message : messages) {
            new DataOutputStream(framed).writeInt(message.length);
            framed.write(message);
        }
        return framed.toByteArray();
    }
}
